"""`memories`: see and correct what is remembered."""

from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from app.cli.output import memory_row, note, one_line, refuse, say, say_json, show_memories, warn
from app.cli.session import LOCAL, AsJson, Space, Tenant, User, run_on

if TYPE_CHECKING:
    from memory import Json, Memory, Metadata

commands = typer.Typer(help="See and correct what is remembered.", no_args_is_help=True)

Id = Annotated[str, typer.Argument(metavar="ID", help="A memory's id, from `list` or `search`.")]
Labels = Annotated[
    list[str] | None,
    typer.Option("--metadata", metavar="KEY=VALUE", help="A label of your own. Repeatable."),
]
JsonData = Annotated[
    str | None, typer.Option("--data", metavar="JSON", help="The whole record of a typed kind.")
]


def _show_one(memory: "Memory", as_json: bool) -> None:
    say_json(memory.to_json()) if as_json else say(memory_row(memory))


def _metadata(labels: list[str] | None) -> "Metadata":
    """A value is text, unless it is written as a JSON number, boolean or quoted string."""
    metadata: Metadata = {}
    for label in labels or ():
        key, equals, value = label.partition("=")
        if not equals:
            refuse("--metadata takes KEY=VALUE.")
        try:
            metadata |= msgspec.convert(
                {key: msgspec.json.decode(value)}, dict[str, str | int | float | bool]
            )
        except msgspec.DecodeError:
            metadata[key] = value
    return metadata


def _data(text: str | None) -> "Json | None":
    try:
        return None if text is None else msgspec.json.decode(text, type=dict)
    except (msgspec.DecodeError, RecursionError):
        refuse("""--data takes a JSON object, such as '{"name": "warfarin"}'.""")


@commands.command("list")
def list_(
    user: User = LOCAL,
    tenant: Tenant = None,
    space: Space = None,
    kind: Annotated[str | None, typer.Option(help="Only this kind.")] = None,
    status: Annotated[
        str, typer.Option(help="current, held, replaced, archived, expired, retracted or all.")
    ] = "current",
    labels: Labels = None,
    as_json: AsJson = False,
) -> None:
    """List memories, oldest first."""
    metadata = _metadata(labels)
    listed = run_on(
        user, tenant, space, lambda memory: memory.list(kind=kind, status=status, metadata=metadata)
    )
    show_memories(listed, as_json)


@commands.command()
def search(
    query: str,
    user: User = LOCAL,
    tenant: Tenant = None,
    space: Space = None,
    limit: int = 10,
    kind: Annotated[str | None, typer.Option(help="Only this kind.")] = None,
    labels: Labels = None,
    explain: Annotated[bool, typer.Option("--explain", help="Say why each was chosen.")] = False,
    as_json: AsJson = False,
) -> None:
    """Search memories, best first."""
    metadata = _metadata(labels)
    hits = run_on(
        user,
        tenant,
        space,
        lambda memory: memory.search(query, limit=limit, kind=kind, metadata=metadata),
    )
    if as_json:
        marks = [{"score": h.score, "relevance": h.relevance, "why": h.why} for h in hits]
        return say_json([h.memory.to_json() | mark for h, mark in zip(hits, marks, strict=True)])
    for hit in hits:
        say(memory_row(hit.memory))
        if explain:
            say(f"    score {hit.score:.2f}, relevance {hit.relevance:.2f}: {'; '.join(hit.why)}")
    if not hits:
        note("Nothing was found.")


@commands.command()
def recall(text: str, user: User = LOCAL, tenant: Tenant = None, as_json: AsJson = False) -> None:
    """Show all that a model would be told before it answers this message."""
    found = run_on(user, tenant, None, lambda memory: memory.recall(text))
    for warning in found.warnings:
        warn(warning)
    if as_json:
        parts = ("text", "memories", "background", "conversations")
        return say_json({part: getattr(found, part) for part in parts})
    for line in found.text.splitlines():
        say(line)
    if not found.text:
        note("Nothing is remembered.")


@commands.command()
def overview(
    user: User = LOCAL,
    tenant: Tenant = None,
    clear: Annotated[bool, typer.Option("--clear", help="Delete it.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the overview that reflection keeps of a user."""
    if clear:
        run_on(user, tenant, None, lambda memory: memory.clear_overview())
    found = run_on(user, tenant, None, lambda memory: memory.dated_overview())
    if as_json:
        return say_json(found)
    for line in found["lines"]:
        say(line)
    note(f"Written on {found['at'][:10]}." if found["at"] else "There is no overview.")


@commands.command()
def add(
    text: Annotated[str, typer.Argument(help="With --data, it may be left out.")] = "",
    user: User = LOCAL,
    tenant: Tenant = None,
    space: Space = None,
    kind: str = "fact",
    field: Annotated[str | None, typer.Option(help="For a profile memory: city, name…")] = None,
    importance: Annotated[float, typer.Option(help="From 0 to 1.")] = 0.5,
    pin: Annotated[bool, typer.Option("--pin", help="Keep it in every prompt.")] = False,
    json_data: JsonData = None,
    labels: Labels = None,
    as_json: AsJson = False,
) -> None:
    """Store a memory as it is written."""
    data, metadata = _data(json_data), _metadata(labels)
    added = run_on(
        user,
        tenant,
        space,
        lambda memory: memory.add(
            text,
            kind=kind,
            field=field,
            data=data,
            importance=importance,
            pinned=pin,
            metadata=metadata,
        ),
    )
    _show_one(added, as_json)


@commands.command()
def edit(
    id_: Id,
    text: Annotated[str | None, typer.Argument(help="The corrected text.")] = None,
    user: User = LOCAL,
    tenant: Tenant = None,
    space: Space = None,
    pin: Annotated[bool | None, typer.Option("--pin/--unpin", help="In every prompt.")] = None,
    json_data: JsonData = None,
    labels: Labels = None,
    as_json: AsJson = False,
) -> None:
    """Correct a memory, or pin it. --metadata replaces all of its labels."""
    data, metadata = _data(json_data), _metadata(labels) or None
    if (text, pin, data, metadata) == (None, None, None, None):
        refuse("Give the new text, --pin or --unpin, --data or --metadata.")
    edited = run_on(
        user,
        tenant,
        space,
        lambda memory: memory.edit(id_, text, data=data, metadata=metadata, pinned=pin),
    )
    _show_one(edited, as_json)


@commands.command()
def forget(
    id_: Id, user: User = LOCAL, tenant: Tenant = None, space: Space = None, as_json: AsJson = False
) -> None:
    """Remove a memory with its history. The thread's own transcript remains."""
    run_on(user, tenant, space, lambda memory: memory.forget(id_))
    if as_json:
        say_json({"forgotten": id_})
    note("Forgotten. The transcript that it came from remains; `threads delete` removes that.")


@commands.command()
def history(
    id_: Id, user: User = LOCAL, tenant: Tenant = None, space: Space = None, as_json: AsJson = False
) -> None:
    """Show what changed, when, and on whose words."""
    steps = run_on(user, tenant, space, lambda memory: memory.history(id_))
    if as_json:
        return say_json([msgspec.to_builtins(e) | {"id": m.id, "text": m.text} for e, m in steps])
    for event, memory in steps:
        who = event.actor or event.by
        say(f"{event.at:%Y-%m-%d %H:%M}  {event.action} by {who}: {one_line(memory.text)}")
        for label, text in (("was", event.was), ("words", event.quote), ("thread", event.thread)):
            if text:
                say(f"    {label}: {one_line(text)}")


@commands.command()
def restore(
    id_: Id, user: User = LOCAL, tenant: Tenant = None, space: Space = None, as_json: AsJson = False
) -> None:
    """Make a replaced or archived memory current again."""
    _show_one(run_on(user, tenant, space, lambda memory: memory.restore(id_)), as_json)


@commands.command()
def review(
    user: User = LOCAL, tenant: Tenant = None, space: Space = None, as_json: AsJson = False
) -> None:
    """List the memories that wait for review."""
    show_memories(run_on(user, tenant, space, lambda memory: memory.list(status="held")), as_json)


@commands.command()
def approve(
    id_: Id, user: User = LOCAL, tenant: Tenant = None, space: Space = None, as_json: AsJson = False
) -> None:
    """Let a held memory be recalled."""
    _show_one(run_on(user, tenant, space, lambda memory: memory.approve(id_)), as_json)


@commands.command()
def reject(id_: Id, user: User = LOCAL, tenant: Tenant = None, space: Space = None) -> None:
    """Remove a held memory."""
    run_on(user, tenant, space, lambda memory: memory.reject(id_))
    note("Rejected.")


@commands.command()
def failed(user: User = LOCAL, tenant: Tenant = None, as_json: AsJson = False) -> None:
    """List messages that are not remembered yet, each with the cause."""
    from memory import redact

    queue = run_on(user, tenant, None, lambda memory: memory.queue.pending())
    if as_json:
        return say_json([s.to_json() | {"id": s.id, "text": redact(s.text)} for s in queue])
    for message in queue:
        state = f"{'failed' if message.failed else 'waiting'} after {message.attempts} tries"
        say(f"{message.id}  {message.at:%Y-%m-%d}  {one_line(redact(message.text), 60)}")
        say(f"    {state}: {message.error or 'its turn has not finished'}")
    if not queue:
        note("Nothing has failed, and nothing is waiting.")


@commands.command()
def retry(
    id_: Annotated[str | None, typer.Argument(metavar="[ID]", help="From `failed`.")] = None,
    user: User = LOCAL,
    tenant: Tenant = None,
) -> None:
    """Try one failed message again, or all of them."""
    outcome = run_on(user, tenant, None, lambda memory: memory.queue.retry(id_), models=True)
    say(f"Finished: {outcome.finished}")
    for warning in outcome.warnings:
        warn(warning)
    raise typer.Exit(1 if outcome.warnings else 0)
