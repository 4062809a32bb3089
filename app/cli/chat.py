"""`chat`: one message, piped lines, or a conversation in the terminal."""

import json
import sys
import uuid
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.explanation import explain_turn, show_explanation
from app.cli.output import aside, note, one_line, refuse, say, show_error, show_memories, warn
from app.cli.session import LOCAL, Session, Spaces, Tenant, User, session

if TYPE_CHECKING:
    from graph.agent import Turn
    from memory import UserMemory

_NO_MODEL = (
    "No MODEL is set, so statements are kept word for word and answers quote them. For a real chat,"
    " set MODEL and OPENAI_API_KEY (and OPENAI_BASE_URL) in .env."
)
_HELP = """/new       start a new thread
/memories  show what is remembered
/why       show what memory did for the last turn
/resume X  answer a tool that has paused the turn; X is JSON, such as true, or else text
/help      show this
/quit      leave
Ctrl-C stops a reply. At the prompt, Ctrl-C or Ctrl-D quits."""
_QUIT = {"/quit", "/exit"}
_RESUME = "/resume"
_ACTIONS = {"added": "remembered", "replaced": "updated", "held": "held for review"}


def chat(
    message: Annotated[str | None, typer.Argument(help="Say this, and exit.")] = None,
    user: User = LOCAL,
    tenant: Tenant = None,
    spaces: Spaces = None,
    thread: Annotated[str | None, typer.Option(help="Go on with this thread.")] = None,
    channel: Annotated[str, typer.Option(help="Where the user is, for tools to read.")] = "cli",
    remember: Annotated[bool, typer.Option(help="Write to long-term memory.")] = True,
    fields: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Set one of the profile's state fields."),
    ] = None,
) -> None:
    """Talk to the agent. With no MESSAGE it is interactive, or takes one turn per piped line."""
    from memory import MAX_MESSAGE, checked, checked_id

    checked_id(user, "user id")
    thread = _new_thread() if thread is None else checked_id(thread, "thread id")
    if message is not None:
        checked(message, "message", MAX_MESSAGE)
    if any("=" not in field for field in fields or ()):
        refuse("--set takes NAME=VALUE.")
    given = dict(field.split("=", 1) for field in fields or ())
    with session(models=True) as opened:
        if opened.agent.model is None:
            note(_NO_MODEL, "yellow")
        memory = opened.agent.memory(user, tenant=tenant)
        speaker: dict[str, Any] = {"user_id": user, "tenant": tenant, "spaces": spaces or ()}
        options = {"channel": channel, "remember": remember, "fields": given}
        turn = partial(_turn, opened, speaker, options)
        if message is not None:
            turn(message, thread)
        elif sys.stdin.isatty():
            _converse(opened, turn, memory, thread)
        else:
            lines = (line.removeprefix("\ufeff").strip() for line in sys.stdin)
            _play(opened, turn, memory, thread, filter(None, lines))


def _converse(
    opened: Session, turn: Callable[[str, str], None], memory: "UserMemory", thread: str
) -> None:
    from prompt_toolkit import PromptSession

    from errors import Unavailable

    with aside.status("Loading the embedder, which is downloaded the first time…"):
        try:
            opened.run(opened.agent.engine.warm_up())
        except Unavailable as error:
            warn(str(error))
    where = opened.agent.engine.where
    note(f"User {memory.user_id}, thread {thread}, on {where}. /help lists commands.")
    prompt: PromptSession[str] = PromptSession("you> ")
    while True:
        try:
            line = prompt.prompt().strip()
        except (EOFError, KeyboardInterrupt):
            return
        if line in _QUIT:
            return
        try:
            thread = _line(opened, turn, memory, thread, line) if line else thread
        except KeyboardInterrupt:
            note("Stopped.")
        except Exception as error:
            show_error(error)


def _play(
    opened: Session,
    turn: Callable[[str, str], None],
    memory: "UserMemory",
    thread: str,
    lines: Iterable[str],
) -> None:
    """A line that fails does not stop the rest, so that none is lost."""
    played = failed = 0
    for line in lines:
        played += 1
        if line in _QUIT:
            break
        try:
            thread = _line(opened, turn, memory, thread, line)
        except Exception as error:
            show_error(error)
            failed += 1
    if not played:
        refuse("The message is empty.")
    if failed:
        raise typer.Exit(1)


def _line(
    opened: Session, turn: Callable[[str, str], None], memory: "UserMemory", thread: str, line: str
) -> str:
    """Act on one line, and return the thread to go on with."""
    if line == "/new":
        thread = _new_thread()
        note(f"New thread {thread}.")
    elif line == "/memories":
        show_memories(opened.run(memory.list()))
    elif line == "/why":
        show_explanation(opened.run(explain_turn(memory, thread, None)))
    elif line == "/help":
        note(_HELP)
    elif line != _RESUME and line.startswith("/") and line[1:].isascii() and line[1:].isalpha():
        note(f"There is no command {line}.\n{_HELP}")
    else:
        turn(line, thread)
    return thread


def _turn(
    opened: Session, speaker: dict[str, Any], options: dict[str, Any], text: str, thread: str
) -> None:
    streamed = False

    def on_token(token: str) -> None:
        nonlocal streamed
        streamed = True
        say(token, end="")

    where = {**speaker, "thread_id": thread, "on_token": on_token}
    command, _, answer = text.partition(" ")
    try:
        if command == _RESUME:
            turn = opened.run(opened.agent.resume(_as_answer(answer.strip()), **where))
        else:
            turn = opened.run(opened.agent.chat(text, **where, **options))
            options["fields"] = {}  # they persist with the thread, where a tool may change them
    finally:
        if streamed:
            say("")
    if summary := _what_memory_did(turn):
        note(summary)
    for warning in turn.warnings:
        warn(warning)
    if turn.interrupts:
        _show_pause(turn)


def _as_answer(text: str) -> Any:
    from errors import BadInput

    if not text:
        raise BadInput(f"Give the answer too, as in `{_RESUME} true`.")
    try:
        return json.loads(text)
    except ValueError:
        return text


def _show_pause(turn: "Turn") -> None:
    several = len(turn.interrupts) > 1
    for pause in turn.interrupts:
        name = f" {pause['id']}" if several else ""
        note(f"Paused{name}: {json.dumps(pause['value'], ensure_ascii=False)}", "yellow")
    answer = '{"ID": ANSWER}' if several else "ANSWER"
    note(f"Answer with `{_RESUME} {answer}`, now or later with --thread {turn.thread_id}.")


def _what_memory_did(turn: "Turn") -> str:
    parts = []
    if turn.recalled:
        texts = "; ".join(one_line(memory["text"], 40) for memory in turn.recalled[:3])
        more = f" (+{len(turn.recalled) - 3})" if len(turn.recalled) > 3 else ""
        parts.append(f"recalled: {texts}{more}")
    for change in turn.remembered:
        detail = one_line(change["text"], 60) or change["why"] or change["id"]
        parts.append(f"{_ACTIONS.get(change['action'], change['action'])}: {detail}")
    return " · ".join(parts)


def _new_thread() -> str:
    return uuid.uuid4().hex[:12]
