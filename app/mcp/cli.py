"""`mcp`. It imports the SDK only when run, so that other commands start quickly."""

import typer

from app.cli.session import LOCAL, Spaces, Tenant, User, session

commands = typer.Typer()


@commands.command()
def mcp(user: User = LOCAL, tenant: Tenant = None, spaces: Spaces = None) -> None:
    """Offer one user's memory to an MCP client, on standard input and output."""
    from errors import needs_extra

    with needs_extra("mcp"):
        from app.mcp.server import create_server

    with session(models=True) as opened:
        engine = opened.agent.engine
        memory = engine.user(user, tenant=tenant, spaces=spaces or ())
        opened.run(create_server(engine, memory).run_stdio_async())
