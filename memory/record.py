"""One memory, and the JSON that the store keeps for it."""

import hashlib
import logging
from base64 import b64encode
from collections.abc import Iterator, Mapping
from datetime import date, datetime, time
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

FORMAT = 3
"""What is written. Earlier formats lack some fields, and are read with their defaults."""
READABLE_FORMATS = (1, 2, 3)
MAX_TEXT = 10_000
MAX_PINNED = 50
"""Every prompt holds the pinned memories, so their number has a limit."""
END_OF_DAY = time(23, 59, 59)
"""The time of day at which an end that the user gave falls."""

Status = Literal["current", "held", "replaced", "archived", "retracted"]
"""A replaced memory was once true; if it merely ended, nothing is in its `replaced_by`.
A retracted one never was, and is not recalled even as history."""
Metadata = dict[str, str | int | float | bool]
Data = dict[str, Any]
"""The JSON of a typed kind's record, under the names of its schema's fields."""
Moment = Annotated[datetime, msgspec.Meta(tz=True)]


log = logging.getLogger("recollect.memory")


class Event(msgspec.Struct, frozen=True, gc=False):
    """Something that happened to a memory, and on whose words."""

    at: Moment
    action: str
    by: str
    quote: str = ""
    thread: str = ""
    message: str = ""
    was: str = ""
    """The text before an edit."""
    was_data: Data | msgspec.UnsetType = msgspec.UNSET
    """The data before an edit that changed it."""
    actor: str = ""
    """For a change by hand, who made it, if that is known: "self", "operator:ID" and so on."""

    def quoting(self, quote: str) -> "Event":
        return msgspec.structs.replace(self, quote=quote)


class Memory(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """One memory. It is a msgspec struct because a cold search validates thousands of them."""

    id: str
    text: str
    kind: str = "fact"
    field: str | None = None
    """For kinds that hold one current value per field, such as the profile's `city`.
    For a typed kind, it is made from the value of the key."""
    data: Data = msgspec.field(default_factory=dict)
    status: Status = "current"
    importance: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.5
    pinned: bool = False
    entities: tuple[str, ...] = ()
    relations: tuple[tuple[str, str, str], ...] = ()
    """(subject, relation, object). The person speaking is the subject "user"."""
    cues: tuple[str, ...] = ()
    """Words for the situations in which it will matter. They are searched, and never shown."""
    metadata: Metadata = msgspec.field(default_factory=dict)
    """The caller's own labels, for `list` and `search` to filter on. No model sees them."""
    space: str = ""
    """The space that holds it, if it is shared between users."""

    source: str = "user"
    """Who put it here: "user" in a chat, "manual", "import" or "tool:NAME"."""
    quote: str = ""
    speaker: str = ""
    thread: str = ""
    message: str = ""

    said_at: Moment
    stored_at: Moment
    """Also keeps the order of imported lines that share a `said_at`."""
    valid_from: date | None = None
    """The day of an event, or the day a fact began to hold."""
    valid_until: Moment | None = None
    suspended_until: Moment | None = None
    """Its `valid_until`, set aside while it is pinned by hand."""
    last_used_at: Moment | None = None

    confirmations: int = 1
    """How many times it was said."""
    replaced_by: str | None = None
    replaces: tuple[str, ...] = ()
    """What a held memory will replace once it is approved."""
    held_because: str = ""
    doubtful: bool = False
    """The extractor's flag, which outlasts approval: it may mark one of the SENSITIVE_TOPICS."""
    private: bool = False
    """The extractor's flag for something that the user would not want raised unasked."""
    gist: str = ""
    """Only on a passage: one line with the exchange's topic and what the assistant said."""
    unread: bool = False
    """Only on a passage: it waits for reflection. An imported one does not."""
    read_with: tuple[str, ...] = ()
    """Only on a passage: the ids of all that reflection read in the same call, its own included."""
    ended_by: str = ""
    """The later memory from which reflection concluded that this one is stale."""
    events: tuple[Event, ...] = ()

    def __hash__(self) -> int:
        return hash(self.id)

    @property
    def last_said_at(self) -> datetime:
        """When it was last said, edited or restored. Of two rival memories, the later one wins."""
        renewals = (e.at for e in self.events if e.action in {"confirmed", "edited", "restored"})
        return max([self.said_at, *renewals])

    @property
    def version(self) -> str:
        """A hash of what a person reads before they edit, pin or approve it."""
        shown = [self.text, self.data, self.status, self.pinned, self.replaces]
        return hashlib.sha256(msgspec.json.encode(shown, order="sorted")).hexdigest()[:16]

    @property
    def standing(self) -> bool:
        """Whether it is in every prompt and never ages, as the profile and pinned memories do."""
        return self.pinned or self.kind == "profile"

    @property
    def indexed_text(self) -> str:
        """The text that is embedded. It is also the key of the vector until that is stored."""
        if self.gist:  # an embedder reads only the start of a text, and the gist sums up the reply
            return self.gist + "\n" + self.text.partition("\n")[0]
        return f"{self.text}\n{', '.join(self.cues)}" if self.cues else self.text

    @property
    def details(self) -> str:
        """Its data as text for a prompt, without the fields that its own text already spells."""
        parts = (data_as_text({name: value}) for name, value in sorted(self.data.items()))
        return "; ".join(part for part in parts if part and f"{part};" not in f"{self.text};")

    @property
    def wordings(self) -> set[str]:
        """What a forget looks for: each text that it has had, and the words of its data."""
        versions = [self.data, *(event.was_data for event in self.events if event.was_data)]
        values = (value for data in versions for value in data.values() if isinstance(value, str))
        with_data = " ".join([self.text, *(v for v in values if any(map(str.isalpha, v)))])
        return {self.text, with_data, *(event.was for event in self.events if event.was)}

    def expired(self, now: datetime) -> bool:
        return self.valid_until is not None and self.valid_until <= now

    def has(self, metadata: Metadata | None) -> bool:
        return (metadata or {}).items() <= self.metadata.items()

    @property
    def routine(self) -> bool:
        """Whether it is a trivial event. Its `valid_until` is only when it becomes history."""
        end = self.valid_until
        return self.kind == "episode" and end is not None and end.time() != END_OF_DAY

    @property
    def end_date(self) -> date | None:
        """The last day on which it holds, if someone gave one. Show this, not `valid_until`."""
        return self.valid_until.date() if self.valid_until and not self.routine else None

    def status_at(self, now: datetime) -> str:
        return "expired" if self.expired(now) and self.status != "retracted" else self.status

    def changed(self, event: Event | None = None, **fields: Any) -> "Memory":
        """A copy with other values, and the event that explains them."""
        events = (*self.events, event) if event else self.events
        return msgspec.structs.replace(self, **{"events": events, **fields})

    def to_json(self) -> dict[str, Any]:
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return plain


def data_as_text(data: Data) -> str:
    """Data as "name: warfarin; dose_mg: 5", which is the text of a record that was given none."""
    return "; ".join(
        f"{name}: {value if isinstance(value, str) else msgspec.json.encode(value).decode()}"
        for name, value in data.items()
        if value not in (None, "")
    )


class Entry(NamedTuple):
    """A memory with its vector: one signed byte per dimension, made by the named embedder."""

    memory: Memory
    vector: bytes = b""
    embedder: str = ""


class _Envelope(msgspec.Struct, gc=False):
    """What a stored value holds beside the memory's own fields."""

    format: Any = None
    vector: bytes = b""
    embedder: str = ""


def encode(entry: Entry) -> dict[str, Any]:
    """The row to store. Empty fields are left out, so that Postgres can hold it inline."""
    value = {
        "format": FORMAT,
        **entry.memory.to_json(),
        "vector": b64encode(entry.vector).decode(),
        "embedder": entry.embedder,
    }
    return {k: v for k, v in value.items() if v or k in {"importance", "confirmations"}}


def decode(value: dict[str, Any] | str) -> Entry:
    """Read a row, parsed or not. Raises ValueError if it is malformed, or of a later format."""
    read: Any = msgspec.json.decode if isinstance(value, str) else msgspec.convert
    try:
        envelope = read(value, type=_Envelope)
        if envelope.format not in READABLE_FORMATS:
            raise ValueError(f"its format is {envelope.format!r}, and the latest known is {FORMAT}")
        return Entry(read(value, type=Memory), envelope.vector, envelope.embedder)
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from None


def readable(rows: Mapping[str, dict[str, Any] | str]) -> Iterator[Entry]:
    """Decode rows, and log and skip a damaged one, so that it cannot hide the others."""
    for key, value in rows.items():
        try:
            entry = decode(value)
            if entry.memory.id != key:
                raise ValueError("its id is not its key")
            yield entry
        except ValueError as error:
            log.warning("Skipped the stored memory %s: %s", key, error)
