"""What a proposal must pass to become a memory. It is code, so no model can talk its way round."""

from collections.abc import Callable
from datetime import datetime, time, timedelta

from ..errors import BadInput
from ..language.dates import find_period
from ..language.review import claims_authority, sensitive_topic
from ..language.secrets import find_secrets
from ..language.text import checked, clean, clip, words
from ..proposals import Proposal
from ..record import MAX_TEXT, Event, Memory
from ..storage.user_store import key_of
from ..system import MemorySystem
from .evidence import Evidence

AUTHORITY = "It claims a privilege, or changes the assistant's rules."

_QUOTE_TOKENS = 500


def check_text(text: str, leaks: Callable[[str], object] = find_secrets) -> str:
    if leaks(text := checked(text, "memory", MAX_TEXT).strip()):
        raise BadInput("A password, key, card number or id number is never remembered.")
    return text


def field_name(field: str | None) -> str:
    return "_".join(words(field or ""))[:64]


def review_reason(
    system: MemorySystem, text: str, quote: str = "", *, flagged: bool = False
) -> str:
    """Why a memory must wait for review; empty if it need not."""
    limits, both = system.limits, f"{text}\n{quote}"
    if limits.review == "none":
        return ""
    if claims_authority(text) or claims_authority(quote):
        return AUTHORITY
    if topic := sensitive_topic(both, limits.sensitive_topics):
        return f"It is about a sensitive topic: {topic}."
    if flagged:
        return "The extractor marked it as doubtful."
    return "Every new memory is reviewed." if limits.review == "all" else ""


def to_memory(
    system: MemorySystem,
    proposal: Proposal,
    evidence: Evidence,
    source: str,
    *,
    review: bool = True,
) -> Memory:
    """Raises BadInput with the reason for a refusal. The quote is checked by the caller."""
    said, text = evidence.said, check_text(proposal.text, evidence.leaks)
    kind = system.kinds.get(proposal.kind.strip().lower())
    if kind and not kind.from_chat:
        raise BadInput(f"A {kind.name} is loaded by an operator, never written from a chat.")

    field = field_name(proposal.field) if kind and kind.fields else ""
    if field:  # its name is in the prompt too
        check_text(f"{proposal.field}: {text}"[:MAX_TEXT], evidence.leaks)
    replaces = proposal.replaces
    if kind and kind.fields and proposal.until:  # a week in Oslo does not replace the home town
        field, replaces = "", []
    name = kind.name if kind and (field or not kind.fields) else "fact"

    day, until = proposal.date, None
    if name == "episode" and not day:
        period = find_period(proposal.quote, said.at)
        day = period[0] if period else None
    if proposal.until and proposal.until >= said.at.date():  # "until 2020" is history, and stays
        until = datetime.combine(proposal.until, time(23, 59, 59), said.at.tzinfo)
    elif name == "episode" and proposal.routine and not proposal.pinned:
        happens = (
            datetime.combine(day, time(), said.at.tzinfo) if day and day.year < 9000 else said.at
        )
        until = max(happens, said.at) + timedelta(days=system.limits.event_days)

    def safe(*parts: str) -> bool:
        return all(0 < len(part) <= 200 and not evidence.leaks(part) for part in parts)

    quote = clip(evidence.masked(proposal.quote), _QUOTE_TOKENS)
    relations = [(clean(r.subject), clean(r.relation), clean(r.object)) for r in proposal.relations]
    importance = proposal.importance / 10 if proposal.importance > 1 else proposal.importance
    claim = f"{field.replace('_', ' ')}\n{text}".strip()
    held_because = review_reason(system, claim, quote, flagged=proposal.doubtful) if review else ""
    return Memory(
        id=key_of(said.id, *words(text), field, str(day)),  # so that a replay writes nothing new
        text=text,
        kind=name,
        field=field or None,
        status="held" if held_because else "current",
        held_because=held_because,
        importance=min(1.0, max(0.0, importance)),
        pinned=proposal.pinned,
        entities=tuple(filter(safe, map(clean, proposal.entities[:20]))),
        relations=tuple(relation for relation in relations[:20] if safe(*relation)),
        source=source,
        quote=quote,
        thread=said.thread,
        message=said.message,
        said_at=said.at,
        stored_at=system.clock(),
        valid_from=day,
        valid_until=until,
        replaces=tuple(replaces),
        events=(Event(said.at, "added", source, quote, said.thread, said.message),),
    )
