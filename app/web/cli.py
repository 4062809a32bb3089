"""The commands that app/web adds. Their imports wait, so that other commands start quickly."""

import asyncio
from typing import Annotated

import typer

from app.cli.session import Spaces, Tenant

commands = typer.Typer()


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="Any but loopback needs sign-in.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
) -> None:
    """Serve the HTTP API and the review page."""
    from app.web import logs, server, serving
    from graph.agent import open_agent
    from settings import load_settings

    async def run() -> None:
        async with open_agent(settings) as agent:
            agent.engine.look_for_work()
            await serving.serve(server.create_app(agent, settings), listener)

    settings = load_settings()
    with serving.listen(settings, host, port) as listener:
        logs.log_as_json()
        asyncio.run(run())


@commands.command()
def token(
    user: Annotated[str, typer.Option(help="Who the token signs in.")],
    operator: Annotated[bool, typer.Option("--operator", help="May review all users.")] = False,
    service: Annotated[bool, typer.Option("--service", help="May act for all users.")] = False,
    tenant: Tenant = None,
    spaces: Spaces = None,
    hours: Annotated[float, typer.Option(help="How long it lasts.")] = 12,
) -> None:
    """Print a bearer token for trials, signed with AUTH_JWT_SECRET."""
    from app.web.tokens import Tokens
    from settings import load_settings

    tokens = Tokens(load_settings())
    print(
        tokens.mint(
            user,
            operator=operator,
            service=service,
            tenant=tenant,
            spaces=spaces or (),
            hours=hours,
        )
    )
