"""Checks every row of a file and sorts it by owner, before any of it is stored."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import msgspec
from pydantic import ValidationError

from ..errors import BadInput
from ..language.columns import ASSISTANTS, MACHINERY, names_a_date, names_an_owner
from ..language.text import checked_id, clean, clean_json
from ..record import Memory
from ..storage.head import Json
from ..storage.pending import PendingMessage
from ..storage.scope import Scope, key_of
from ..writing.checks import Checks
from .batch import Batch, Spool
from .dates import DATE_COLUMNS
from .formats import CHAT_FORMATS, MEMORY_FORMATS
from .formats.base import Chat, ChatFormat, Message, Owners
from .records import check_numbers, read_line, read_record
from .rows import Row, refusal
from .threads import read_thread, thread_of

_OUR_COLUMNS = {"text", "content", "format"}
_BAD_ROW = (ValueError, msgspec.ValidationError)


@dataclass
class Sorter:
    """Until `by_owner` is called, the rows that name no user have the user ""."""

    checks: Checks
    spool: Spool
    owners: Owners
    rows_as_messages: bool = False
    """Also keep each of a user's rows as a message for the extractor."""

    def __post_init__(self) -> None:
        self.warnings: dict[str, None] = {}
        self._now = self.checks.clock()
        self._batches: dict[Scope, Batch] = defaultdict(lambda: Batch(self.spool))
        self._seen = Counter[tuple[Scope, str]]()
        self._spoken: dict[tuple[Scope, str], list[int]] = defaultdict(list)
        self._answered: dict[tuple[Scope, str], None] = {}  # the threads with an assistant in them
        self._asked: dict[tuple[Scope, str], str] = {}
        self._first_unreadable: BadInput | None = None

    def read(self, rows: Iterable[Row]) -> Iterator[None]:
        """Check and sort the rows. It yields after each, so that the caller can pause."""
        for number, row in enumerate(rows, 1):
            try:
                self._take(row, number)
            except ValidationError as error:
                fault = error.errors()[0]
                raise refusal(row.place, f"{fault['loc'][0]}: {fault['msg']}") from None
            except _BAD_ROW as error:
                raise refusal(row.place, error) from None
            yield
        for scope, thread in self._answered:
            self._gather_log(scope, thread)
            yield
        if self._first_unreadable and not self._batches:
            raise self._first_unreadable

    def by_owner(self, tenant: str | None, *, upload: bool = False) -> dict[Scope, Batch]:
        """Give every row its owner. With a `tenant`, the whole file goes to it; "" is no tenant.

        In an `upload`, rows that name no user do not count as a second user.
        """
        if tenant is not None and len({scope.tenant for scope in self._batches}) > 1:
            raise refusal("The file", "it holds several tenants, which would become one")
        users = {scope for scope in self._batches if scope.user is not None}
        just_one = len(users) == 1 or (upload and sum(bool(s.user) for s in users) == 1)
        user_id = self.owners.user_id
        merged: dict[Scope, Batch] = defaultdict(lambda: Batch(self.spool))
        for scope, batch in self._batches.items():
            if scope.user == "" or (scope.user and user_id and just_one):
                if not (user := user_id or self.owners.default_user):
                    raise BadInput("Some lines name no user, and no user id was given.")
                scope = replace(scope, user=checked_id(user, "user id"))
            merged[scope if tenant is None else replace(scope, tenant=tenant)].extend(batch)
        return merged

    def _take(self, row: Row, number: int) -> None:
        value, column = row.value, self.owners.user_column
        if column and not column.isdecimal():
            if value.get(column) in (None, ""):
                raise BadInput(f"it has no {column!r}, which --user-column names")
            value["user"] = value.pop(column)
        if _OUR_COLUMNS & value.keys():
            return self._add_line(value, number)
        for memories in MEMORY_FORMATS:
            if memories.matches(value):
                line = memories.read(value, self.owners)
                return self._add_line(line, number) if line else None
        for chats in CHAT_FORMATS:
            if chats.matches(value):
                return self._add_chat(chats, row)
        names = ", ".join(repr(name[:40]) for name in list(value)[:12]) or "nothing"
        raise BadInput(f"it has no 'text', and is no export that import knows. It has {names}")

    def _add_chat(self, format_: ChatFormat, row: Row) -> None:
        try:
            chat = format_.read(row.value, self.owners)
            scope, thread = Scope(_id(chat.user, "user id")), thread_of(chat, self._now)
        except _BAD_ROW as error:
            self._first_unreadable = self._first_unreadable or refusal(row.place, error)
            return self._skip_chat(row, f"cannot be read: {str(error)[:200].rstrip('.')}")
        if not thread:
            return self._skip_chat(row, "holds no text")
        self._batches[scope].add_thread(thread)

    def _skip_chat(self, row: Row, reason: str) -> None:
        names = [row.value.get(key) for key in ("title", "name", "id", "conversation_id", "uuid")]
        name = " ".join(repr(name[:60]) for name in names if name and isinstance(name, str))
        warning = f"{row.place}: the chat {name or 'with no name'} was skipped, as it {reason}."
        self.warnings[clean(warning)] = None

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

    def _add_line(self, row: Json, number: int) -> None:
        scope, row = self._scope(row), clean_json(row)
        if "format" in row:
            self._add_exported(scope, row)
        elif not _is_unseen(row):
            # Microseconds keep the file's order among lines of one time.
            now = self._now + timedelta(microseconds=number)
            self._add_said(scope, *read_line(row, self.checks, now))
            if not (row.get("said_at") or row.get("created_at")):
                unread = (name for name in row if row[name] and name not in DATE_COLUMNS)
                for column in filter(names_a_date, unread):
                    self.warnings[f"{column!r} is not read. To keep it, name it 'said_at'."] = None

    def _add_exported(self, scope: Scope, row: Json) -> None:
        check_numbers(row)
        if "conversation" not in row:
            memory = read_record(row)
            self._add_memory(scope, memory, memory.id)
        elif scope.user is None:
            raise BadInput("only a user has threads")
        else:
            self._batches[scope].add_thread(read_thread(row))

    def _add_said(self, scope: Scope, line: Memory, former_id: str) -> None:
        if line.thread:  # "Yes." may recur
            id_ = self._numbered(scope, line.id)
            former_id = id_ if former_id == line.id else self._numbered(scope, former_id)
            line = line.changed(id=id_)
        by_assistant = line.speaker.lower() in ASSISTANTS
        if by_assistant and scope.user is None:
            raise BadInput("an assistant's line belongs to a user's thread")
        if line.speaker:
            role = "assistant" if by_assistant else "user"
            message = Message(line.id, role, line.text, line.said_at.isoformat())
            self._spoken[scope, line.thread].append(self.spool.put(message))
        if by_assistant:
            self._answered[scope, line.thread] = None
            self._asked[scope, line.thread] = line.text[-600:]
        else:
            self._add_memory(scope, line, former_id)

    def _add_memory(self, scope: Scope, memory: Memory, former_id: str) -> None:
        message = None
        by_a_person = memory.speaker.lower() not in ASSISTANTS | MACHINERY
        if self.rows_as_messages and scope.user is not None and by_a_person:
            asked = self._asked.pop((scope, memory.thread), "")
            message = PendingMessage.of(
                memory.text, thread=memory.thread, id_=memory.id, at=memory.said_at, asked=asked
            )
        self._batches[scope].add_memory(memory.changed(space=scope.space), former_id, message)

    def _gather_log(self, scope: Scope, thread_id: str) -> None:
        """Make a thread of rows among which an assistant speaks."""
        messages = [self.spool.get(place, Message) for place in self._spoken[scope, thread_id]]
        name = thread_id or f"imported-{key_of(*(message.id for message in messages), length=8)}"
        if not thread_id:
            messages = [replace(m, id=self._numbered(scope, m.id)) for m in messages]
        if thread := thread_of(Chat(name, messages), self._now):
            self._batches[scope].add_thread(replace(thread, extractable=False))

    def _numbered(self, scope: Scope, id_: str) -> str:
        """Return the id itself the first time, and a new one for each repeat."""
        repeats = self._seen[scope, id_]
        self._seen[scope, id_] += 1
        return key_of(id_, str(repeats)) if repeats else id_


def _id(value: Any, what: str) -> str:
    if value in (None, ""):
        return ""
    return checked_id(str(value) if type(value) is int else value, what)


def _is_unseen(row: Json) -> bool:
    """Whether it is a system prompt, a tool's result, or a reply that only called a tool."""
    speaker = str(row.get("speaker") or row.get("role")).lower()
    silent = not (row.get("text") or row.get("content"))
    return speaker in MACHINERY or (speaker in ASSISTANTS and silent)


def _check_no_other_owner(row: Json) -> None:
    """Refuse a column such as `customer_id`, or many people's memories would become one user's."""
    for column, value in row.items():
        if column != "tenant" and value not in (None, "") and names_an_owner(column):
            raise BadInput(
                f"{column[:40]!r} looks like its owner, and is not understood. "
                f"If it is the user, add --user-column {column[:40]}; if not, remove it"
            )
