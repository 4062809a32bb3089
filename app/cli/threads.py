"""`threads`: the full transcripts, which outlive the window."""

from typing import Annotated

import typer

from app.cli.output import note, one_line, say, say_json
from app.cli.session import LOCAL, AsJson, Tenant, User, run

commands = typer.Typer(help="List, search, read and delete a user's threads.")

Thread = Annotated[str, typer.Argument(help="A thread's id, from `threads`.")]


@commands.callback(invoke_without_command=True)
def _bare(
    context: typer.Context, user: User = LOCAL, tenant: Tenant = None, as_json: AsJson = False
) -> None:
    if context.invoked_subcommand:  # options given before the subcommand count too
        given = {"user": user, "tenant": tenant, "as_json": as_json}
        context.default_map = {context.invoked_subcommand: given}
    else:
        list_(user, tenant, as_json)


@commands.command("list")
def list_(user: User = LOCAL, tenant: Tenant = None, as_json: AsJson = False) -> None:
    """List threads, the most recent first."""
    threads = run(lambda agent: agent.threads(user, tenant=tenant).list())
    if as_json:
        return say_json(threads)
    for t in threads:
        say(f"{t['id']}  {_minute(t['updated_at'])}  {t['messages']:>4} messages  {t['title']}")
    if not threads:
        note("There are no threads.")


@commands.command()
def search(
    query: str, user: User = LOCAL, tenant: Tenant = None, limit: int = 5, as_json: AsJson = False
) -> None:
    """Search what was said in all threads, best first."""
    found = run(
        lambda agent: agent.memory(user, tenant=tenant).conversations.search(query, limit=limit)
    )
    if as_json:
        return say_json(found)
    for passage in found:
        say(f"{passage['thread']}  {passage['said']}{'  outdated' * passage['outdated']}")
        say(f"    user: {passage['user']}\n    assistant: {passage['assistant']}")
    if not found:
        note("Nothing was found.")


@commands.command()
def show(
    thread: Thread, user: User = LOCAL, tenant: Tenant = None, as_json: AsJson = False
) -> None:
    """Print a thread whole."""
    entries = run(lambda agent: agent.threads(user, tenant=tenant).transcript(thread))
    if as_json:
        return say_json(entries)
    for entry in entries:
        say(f"[{_minute(entry['at'])}] {entry['role']}: {entry['text']}")


@commands.command()
def checkpoints(
    thread: Thread, user: User = LOCAL, tenant: Tenant = None, as_json: AsJson = False
) -> None:
    """List a thread's checkpoints, each with its window and summary."""
    saved = run(lambda agent: agent.threads(user, tenant=tenant).checkpoints(thread))
    if as_json:
        return say_json(saved)
    for c in saved:
        summary = one_line(c["summary"], 60)
        say(f"{c['id']}  {_minute(c['at'])}  {c['messages']:>3} messages  {summary}".rstrip())


@commands.command()
def delete(thread: Thread, user: User = LOCAL, tenant: Tenant = None) -> None:
    """Delete a thread's transcript, summary and checkpoints."""
    run(lambda agent: agent.threads(user, tenant=tenant).delete(thread))
    note("Deleted. Memories made from it remain; `memories forget` removes those.")


def _minute(moment: str) -> str:
    return moment[:16].replace("T", " ")
