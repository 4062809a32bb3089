"""The project's name. To rename the command, also change [project.scripts] and the Makefile."""

NAME = "recollect"
"""The command, the MCP server, the model under /v1, and the page's path in `make studio`."""

TITLE = "Recollect"
"""What people read, such as the page's title."""
