"""`explain`, `changes` and `usage`: an operator's questions."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.explanation import explain_turn, show_explanation
from app.cli.output import note, say, say_json
from app.cli.session import LOCAL, AsJson, Tenant, User, run

if TYPE_CHECKING:
    from graph.agent import Agent

commands = typer.Typer()

Day = Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="A day, in UTC.")]


@commands.command()
def explain(
    thread: Annotated[str, typer.Argument(help="A thread's id, from `threads`.")],
    message: Annotated[str | None, typer.Argument(help="Default: the thread's last.")] = None,
    user: User = LOCAL,
    tenant: Tenant = None,
    as_json: AsJson = False,
) -> None:
    """Show what memory did for one turn, and why."""
    found = run(lambda agent: explain_turn(agent.memory(user, tenant=tenant), thread, message))
    (say_json if as_json else show_explanation)(found)


@commands.command()
def changes(
    user: User = LOCAL,
    tenant: Tenant = None,
    everyone: Annotated[bool, typer.Option("--all", help="The whole tenant's.")] = False,
    since: Annotated[datetime | None, typer.Option(help="In this machine's time zone.")] = None,
    as_json: AsJson = False,
) -> None:
    """List who changed a user's memories, and who read their data."""

    async def read(agent: "Agent") -> list[dict[str, Any]]:
        engine = agent.engine.tenant(tenant)
        source, start = engine if everyone else engine.user(user), since
        entries: list[dict[str, Any]] = []
        while True:
            page = await source.changes(start and start.astimezone(), limit=1000)
            if page["dropped"] and not entries:
                note("Older entries have been dropped.")
            entries += page["entries"]
            if not (start := page["next"]):
                return entries

    entries = run(read)
    if as_json:
        return say_json(entries)
    for e in entries:
        parts = [
            e["at"][:19],
            e.get("user"),
            e["action"],
            e["memory"] or e["what"],
            f"by {e['by']}",
        ]
        say("  ".join(filter(None, parts)))
    if not entries:
        note("There are no changes.")


@commands.command()
def usage(
    user: Annotated[str | None, typer.Option("--user", "-u", help="Default: each one.")] = None,
    tenant: Tenant = None,
    since: Day = None,
    until: Day = None,
    as_json: AsJson = False,
) -> None:
    """Sum the tokens of model calls, by user and by job."""
    period = {"since": since and since.date(), "until": until and until.date()}
    found = run(lambda agent: agent.engine.tenant(tenant).usage(user, **period))
    if as_json:
        return say_json(found)
    say(f"{'user':24} {'job':12} {'calls':>8} {'input':>12} {'output':>12}")
    for name, jobs in [*found["users"].items(), ("(total)", found["total"])]:
        for job, sums in jobs.items():
            calls, tokens_in, tokens_out = sums.values()
            say(f"{name:24} {job:12} {calls:8,} {tokens_in:12,} {tokens_out:12,}")
