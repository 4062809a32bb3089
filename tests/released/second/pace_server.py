"""The MCP server of the release's fork guide."""

from mcp.server.fastmcp import FastMCP

server = FastMCP("pace", log_level="WARNING")


@server.tool()
def pace(km: float, minutes: float) -> str:
    """Work out the pace of a run."""
    return f"{minutes / km:.1f} minutes a kilometre"


if __name__ == "__main__":
    server.run()
