"""Checking all of a file, and sorting it by owner, before any of it is stored."""

import pickle
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import timedelta
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple

import msgspec
from pydantic import ValidationError

from ..errors import BadInput
from ..language.columns import ASSISTANTS, MACHINERY, names_a_date, names_an_owner
from ..language.text import checked_id
from ..record import Memory
from ..storage.head import Json
from ..storage.pending import PendingMessage
from ..storage.scope import Scope, key_of
from ..writing.checks import Checks
from ..writing.gate import worth_a_call
from .formats import FORMATS
from .formats.base import Chat, Message, Owners
from .records import read_line, read_record, storable
from .rows import Row, refusal
from .threads import checked_thread, thread_of, to_extract

_UNDERSTOOD = {"text", "content", "format"}


class Spool(SpooledTemporaryFile[bytes]):
    """Checked rows wait in a temporary file, so that a large import needs little memory."""

    def __init__(self) -> None:
        super().__init__(max_size=2**22)

    def put(self, value: object) -> int:
        place = self.seek(0, 2)
        pickle.dump(value, self)
        return place

    def get(self, place: int) -> Any:
        self.seek(place)
        return pickle.load(self)


class Spooled(NamedTuple):
    place: int
    former_id: str
    """It is not imported again if it is there under this id."""


@dataclass
class Batch:
    """What a file holds for one owner, as places in the spool."""

    items: dict[str, Spooled] = field(default_factory=dict)
    """Memories or, to extract from, pending messages. By id."""
    threads: list[int] = field(default_factory=list)
    calls: dict[str, str] = field(default_factory=dict)
    """If they are counted, the id and former id of each message that is worth a model call."""


@dataclass
class Sorter:
    """Until `by_owner`, the rows that name no user have the user ""."""

    checks: Checks
    spool: Spool
    owners: Owners
    extract: bool = False
    count_calls: bool = False

    def __post_init__(self) -> None:
        self.warnings: dict[str, None] = {}
        self._now = self.checks.clock()
        self._batches: dict[Scope, Batch] = defaultdict(Batch)
        self._seen = Counter[tuple[Scope, str]]()
        self._spoken: dict[tuple[Scope, str], list[int]] = defaultdict(list)
        self._answered: dict[tuple[Scope, str], None] = {}  # the threads with an assistant in them
        self._asked: dict[tuple[Scope, str], str] = {}

    def read(self, rows: Iterable[Row]) -> None:
        for number, (place, row) in enumerate(rows, 1):
            try:
                self._take(row, number)
            except ValidationError as error:
                fault = error.errors()[0]
                raise refusal(place, f"{fault['loc'][0]}: {fault['msg']}") from None
            except (ValueError, msgspec.ValidationError, RecursionError) as error:
                raise refusal(place, error) from None
        for scope, thread in self._answered:
            self._gather_log(scope, thread)

    def by_owner(self, tenant: str | None, *, upload: bool = False) -> dict[Scope, Batch]:
        """With a `tenant`, the whole file goes to it; "" is no tenant.

        In an `upload`, rows that name no user do not count as a second user.
        """
        if tenant is not None and len({scope.tenant for scope in self._batches}) > 1:
            raise refusal("The file", "it holds several tenants, which would become one")
        users = {scope for scope in self._batches if scope.user is not None}
        just_one = len(users) == 1 or (upload and sum(bool(s.user) for s in users) == 1)
        user_id = self.owners.user_id
        merged: dict[Scope, Batch] = defaultdict(Batch)
        for scope, batch in self._batches.items():
            if scope.user == "" or (scope.user and user_id and just_one):
                if not (user := user_id or self.owners.default_user):
                    raise BadInput("Some lines name no user, and no user id was given.")
                scope = replace(scope, user=checked_id(user, "user id"))
            scope = scope if tenant is None else replace(scope, tenant=tenant)
            merged[scope].items |= batch.items
            merged[scope].calls |= batch.calls
            merged[scope].threads += batch.threads
        return merged

    def _take(self, row: Json, number: int) -> None:
        column = self.owners.user_column
        if column and not column.isdecimal():
            if row.get(column) in (None, ""):
                raise BadInput(f"it has no {column!r}, which --user-column names")
            row["user"] = row.pop(column)
        read = row if _UNDERSTOOD & row.keys() else self._foreign(row)
        if isinstance(read, Chat):
            self._add_chat(Scope(_id(read.user, "user id")), read)
        elif read is not None:
            self._add_line(self._scope(read), storable(read), number)

    def _foreign(self, row: Json) -> Json | Chat | None:
        for format_ in FORMATS:
            if format_.matches(row):
                return format_.read(row, self.owners)
        names = ", ".join(repr(name[:40]) for name in list(row)[:12]) or "nothing"
        raise BadInput(f"it has no 'text', and is no export that import knows. It has {names}")

    def _scope(self, row: Json) -> Scope:
        user = _id(row.get("user"), "user id") or _id(row.get("user_id"), "user id")
        tenant, space = _id(row.get("tenant"), "tenant"), _id(row.get("space"), "space")
        if user and space:
            raise BadInput("it names both a user and a space, and can belong to only one")
        if str(row.get("kind")).strip().lower() == "procedure":
            if user or space or self.owners.user_id is not None:
                raise BadInput("a procedure is shown to every user, so it cannot be one user's")
            return Scope(tenant=tenant)
        if space:
            return Scope(tenant=tenant, space=space)
        if not user:
            _check_no_other_owner(row)
        return Scope(user, tenant)

    def _add_line(self, scope: Scope, row: Json, number: int) -> None:
        if "format" in row and "conversation" in row:
            if scope.user is None:
                raise BadInput("only a user has threads")
            self._batches[scope].threads.append(self.spool.put(checked_thread(row)))
        elif "format" in row:
            memory = read_record(row)
            self._add_memory(scope, memory, memory.id)
        elif not _is_unseen(row):
            # Microseconds keep the file's order among lines of one time.
            now = self._now + timedelta(microseconds=number)
            self._add_said(scope, *read_line(row, self.checks, now))
            if not (row.get("said_at") or row.get("created_at")):
                for column in filter(names_a_date, row):
                    self.warnings[f"{column!r} is not read. To keep it, name it 'said_at'."] = None

    def _add_said(self, scope: Scope, line: Memory, former_id: str) -> None:
        if line.thread:  # "Yes." may recur
            id_ = self._numbered(scope, line.id)
            former_id = id_ if former_id == line.id else self._numbered(scope, former_id)
            line = line.changed(id=id_)
        by_assistant = line.speaker.lower() in ASSISTANTS
        if by_assistant and scope.user is None:
            raise BadInput("an assistant's line belongs to a user's thread")
        if line.speaker:
            message = Message(line.id, "user", line.text, line.said_at)
            message = replace(message, role="assistant") if by_assistant else message
            self._spoken[scope, line.thread].append(self.spool.put(message))
        if by_assistant:
            self._answered[scope, line.thread] = None
            self._asked[scope, line.thread] = line.text[-600:]
        else:
            self._add_memory(scope, line, former_id)

    def _add_memory(self, scope: Scope, memory: Memory, former_id: str) -> None:
        if scope.user is None or not self.extract:
            place = self.spool.put(memory.changed(space=scope.space))
            self._batches[scope].items[memory.id] = Spooled(place, former_id)
        if scope.user is not None and memory.speaker.lower() not in ASSISTANTS | MACHINERY:
            asked = self._asked.pop((scope, memory.thread), "")
            message = PendingMessage.of(
                memory.text, thread=memory.thread, id_=memory.id, at=memory.said_at, asked=asked
            )
            self._add_message(scope, message, memory.id, former_id)

    def _add_chat(self, scope: Scope, chat: Chat) -> None:
        if whole := thread_of(chat, self._now):
            self._batches[scope].threads.append(self.spool.put(whole))
            for message in to_extract(whole):
                self._add_message(scope, message, message.id, message.id)

    def _add_message(self, scope: Scope, message: PendingMessage, id_: str, former_id: str) -> None:
        batch = self._batches[scope]
        if self.extract:
            batch.items[id_] = Spooled(self.spool.put(message), former_id)
        if self.count_calls and worth_a_call(message.text, asked=message.asked):
            batch.calls[id_] = former_id

    def _gather_log(self, scope: Scope, thread: str) -> None:
        """Lines among which an assistant speaks are a chat, and so become a thread too."""
        messages = [self.spool.get(place) for place in self._spoken[scope, thread]]
        name = thread or f"imported-{key_of(*(message.id for message in messages), length=8)}"
        if not thread:
            messages = [replace(m, id=self._numbered(scope, m.id)) for m in messages]
        whole = thread_of(Chat(name, messages), self._now)
        self._batches[scope].threads.append(self.spool.put(whole))

    def _numbered(self, scope: Scope, id_: str) -> str:
        again = self._seen[scope, id_]
        self._seen[scope, id_] += 1
        return key_of(id_, str(again)) if again else id_


def _id(value: Any, what: str) -> str:
    return (
        "" if value in (None, "") else checked_id(str(value) if type(value) is int else value, what)
    )


def _is_unseen(row: Json) -> bool:
    """A system prompt, a tool's result, or an assistant's turn that only called a tool."""
    speaker = str(row.get("speaker") or row.get("role")).lower()
    silent = not (row.get("text") or row.get("content"))
    return speaker in MACHINERY or (speaker in ASSISTANTS and silent)


def _check_no_other_owner(row: Json) -> None:
    """Or else the memories of many people would silently become one user's."""
    for column, value in row.items():
        if column != "tenant" and value not in (None, "") and names_an_owner(column):
            raise BadInput(
                f"{column[:40]!r} looks like its owner, and is not understood. "
                f"If it is the user, add --user-column {column[:40]}; if not, remove it"
            )
