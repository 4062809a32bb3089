"""The checks that turn a proposal into a memory. They are code, so no prompt can change them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from ..errors import BadInput, NotAllowed
from ..kinds.kind import Kind
from ..language.dates import find_period
from ..language.review import claims_authority, sensitive_topic
from ..language.secrets import find_secrets
from ..language.text import checked, clean, clip, field_name, same_text
from ..options import MemoryLimits
from ..proposals import Proposal
from ..record import END_OF_DAY, MAX_TEXT, Event, Memory, data_as_text
from ..storage.scope import key_of
from ..system import Clock
from .evidence import Evidence
from .rules import RULES
from .typed import checked_data, key_field, unsaid_numbers

_QUOTE_TOKENS = 500
_MOST_NAMES, _LONGEST_NAME = 20, 200


def check_text(text: str, leaks: Callable[[str], object] = find_secrets) -> str:
    """Clean a memory's text, and raise BadInput if it is empty, too long or holds a secret."""
    text = checked(text, "memory", MAX_TEXT).strip()
    if leaks(text):
        raise BadInput(RULES["secret"])
    return text


@dataclass(frozen=True)
class Checks:
    kinds: Mapping[str, Kind]
    limits: MemoryLimits
    clock: Clock

    def to_memory(
        self, proposal: Proposal, evidence: Evidence, source: str, *, review: bool = True
    ) -> Memory:
        """Build the memory, or raise BadInput with the reason. The caller checks the quote."""
        if proposal.secret:
            raise BadInput(RULES["secret"])
        message, text = evidence.said, check_text(proposal.text, evidence.leaks)
        kind, field, replaces = self._kind_and_field(proposal, evidence)
        data = proposal.data
        if details := data_as_text(data):
            check_text(details[:MAX_TEXT], evidence.leaks)
        day = proposal.date
        if kind == "episode" and not day:
            period = find_period(proposal.quote, message.at)
            day = period[0] if period else None

        def safe(*names: str) -> bool:
            return all(0 < len(n) <= _LONGEST_NAME and not evidence.leaks(n) for n in names)

        entities = [clean(entity) for entity in proposal.entities[:_MOST_NAMES]]
        relations = [
            (clean(r.subject), clean(r.relation), clean(r.object))
            for r in proposal.relations[:_MOST_NAMES]
        ]
        quote = clip(evidence.masked(proposal.quote), _QUOTE_TOKENS)
        # Some models score importance out of ten.
        importance = proposal.importance / 10 if proposal.importance > 1 else proposal.importance
        claim = f"{field.replace('_', ' ')}\n{text}\n{details}".strip()
        held_because = self.review_reason(claim, quote, flagged=proposal.doubtful) if review else ""
        return Memory(
            id=key_of(message.id, same_text(text), field + details, str(day)),  # same on a replay
            text=text,
            kind=kind,
            field=field or None,
            data=data,
            status="held" if held_because else "current",
            held_because=held_because,
            doubtful=proposal.doubtful,
            private=proposal.private,
            importance=min(1.0, max(0.0, importance)),
            pinned=proposal.pinned,
            entities=tuple(filter(safe, entities)),
            relations=tuple(relation for relation in relations if safe(*relation)),
            cues=tuple(filter(safe, map(clean, proposal.cues[:_MOST_NAMES]))),
            source=source,
            quote=quote,
            thread=message.thread,
            message=message.message,
            said_at=message.at,
            stored_at=self.clock(),
            valid_from=day,
            valid_until=self._valid_until(proposal, kind, day, message.at),
            replaces=tuple(replaces),
            events=(Event(message.at, "added", source, quote, message.thread, message.message),),
        )

    def with_valid_data(self, proposal: Proposal) -> tuple[Proposal, str]:
        """Validate a model's `data`. If it does not fit, drop it, keep the text, and say why."""
        kind = self.kinds.get(proposal.kind.strip().lower())
        if kind is None or kind.schema is None:
            return proposal.model_copy(update={"data": {}}), ""
        try:
            data, fault = checked_data(kind, proposal.data), ""
        except BadInput as error:
            data, fault = {}, f"Only its text was kept. {error}"
        field = key_field(kind, data or proposal.data)
        return proposal.model_copy(update={"data": data, "field": field}), fault

    def record_review_reason(self, new: Memory, said: str, earlier: Sequence[Memory]) -> str:
        """Why a model's typed record must wait for review, given the memories it would replace."""
        kind = self.kinds.get(new.kind)
        if kind is None or kind.schema is None or self.limits.review == "none":
            return ""
        if not new.data:
            return RULES["invalid_data"] if any(memory.data for memory in earlier) else ""
        unsaid = unsaid_numbers(kind, new.data, said, earlier)
        return RULES["unsaid_number"].format(", ".join(unsaid)) if unsaid else ""

    def review_reason(self, text: str, quote: str = "", *, flagged: bool = False) -> str:
        """Why a memory must wait for review; empty if it need not."""
        if self.limits.review == "none":
            return ""
        if claims_authority(text) or claims_authority(quote):
            return RULES["privilege"]
        if topic := sensitive_topic(f"{text}\n{quote}", self.limits.sensitive_topics):
            return RULES["sensitive_topic"].format(topic)
        if flagged:
            return RULES["doubtful"]
        return RULES["review_all"] if self.limits.review == "all" else ""

    def needs_operator(self, memory: Memory) -> bool:
        """Whether the memory claims a privilege, which only an operator may accept."""
        claim = f"{memory.text}\n{data_as_text(memory.data)}"
        return RULES["privilege"] in (memory.held_because, self.review_reason(claim, memory.quote))

    def check_needs_no_operator(self, memory: Memory) -> None:
        if self.needs_operator(memory):
            raise NotAllowed(f"Only an operator may make this memory current. {RULES['privilege']}")

    def check_field_name(self, field: str) -> None:
        if self.review_reason(field) == RULES["privilege"]:
            raise BadInput(f"That cannot be a field's name. {RULES['privilege']}")

    def check_kind(self, kind: str) -> None:
        if kind not in self.kinds:
            raise BadInput(f"Unknown kind {kind[:40]!r}. Choose from {', '.join(self.kinds)}.")

    def check_arguments(self, kind: str, field: str | None, importance: float) -> None:
        """Refuse a program's bad arguments. The same mistakes from a model are corrected."""
        self.check_kind(kind)
        if not self.kinds[kind].key and bool(self.kinds[kind].fields) != bool(field):
            raise BadInput(f"A {kind} memory {'has no' if field else 'needs a'} field.")
        if not 0 <= importance <= 1:
            raise BadInput("The importance must be between 0 and 1.")

    def _kind_and_field(self, proposal: Proposal, evidence: Evidence) -> tuple[str, str, list[str]]:
        """The memory's kind, its field, and what it replaces. What fits no kind is a fact."""
        kind = self.kinds.get(proposal.kind.strip().lower())
        if kind is None:
            return "fact", "", proposal.replaces
        if not kind.from_chat:
            raise BadInput(RULES["operator_kind"].format(kind.name))
        if not (kind.fields or kind.key):
            return kind.name, "", proposal.replaces
        field = field_name(proposal.field or "")
        if field:  # its name is in the prompt too
            check_text(f"{proposal.field}: {proposal.text.strip()}"[:MAX_TEXT], evidence.leaks)
        if proposal.until and kind.name == "profile":  # a week in Oslo keeps the home town
            return "fact", "", []
        return kind.name if field or kind.schema else "fact", field, proposal.replaces

    def _valid_until(
        self, proposal: Proposal, kind: str, day: date | None, said_at: datetime
    ) -> datetime | None:
        """When the memory stops being current. "Until 2020" is history, and so has no end."""
        if proposal.until and proposal.until >= said_at.date():
            return datetime.combine(proposal.until, END_OF_DAY, said_at.tzinfo)
        if kind != "episode" or not proposal.routine or proposal.pinned:
            return None
        happens = said_at
        if day and day.year < 9000:  # or else the sum below could overflow
            happens = max(said_at, datetime.combine(day, time(), said_at.tzinfo))
        return happens + timedelta(days=self.limits.event_days)
