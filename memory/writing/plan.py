"""One message's proposals: checked before the lock is taken, and carried out under it."""

import asyncio
from collections.abc import Collection

from ..errors import BadInput
from ..language.forgetting import content_terms, topics_to_forget
from ..language.text import clip
from ..proposals import End, Forget, Proposals
from ..recall.lines import resolve_id
from ..record import Event, Memory
from ..storage.pending import PendingMessage
from ..storage.tombstone import Tombstone
from .briefing import queued_parts
from .checks import Checks
from .endings import end, retract
from .evidence import Evidence
from .forgetting import count_left, queued_before, tombstones, unless_forgotten
from .reconcile import Change, Draft, refused
from .rules import RULES

_ONLY_EXCHANGES = "No memory was matched, but past exchanges that mention it were removed: {}."


def with_exchanges(changes: list[Change], removed: int) -> list[Change]:
    """Report the `removed` past exchanges in place of "Nothing was forgotten"."""
    done = Change(action="forgotten", id="", text="", why=_ONLY_EXCHANGES.format(removed))
    return [
        done if removed and change["why"] == RULES["no_match"] else change for change in changes
    ]


class Plan:
    def __init__(self, message: PendingMessage, shown: Collection[str], source: str) -> None:
        self._message, self._shown, self._source = message, set(shown), source
        self._evidence = Evidence(message)
        self.accepted: list[tuple[Memory, str | None]] = []
        """Each new memory, with the id of the one that it is said to confirm."""
        self._ends: list[End] = []
        self._forgets: list[Forget] = []
        self._refusals: list[Change] = []
        self._holds_a_secret = False
        self._data_faults: dict[str, str] = {}

    async def check(self, proposals: Proposals, checks: Checks) -> None:
        """Turn the proposals into memories or refusals. This reads nothing from the store."""
        self._checks = checks
        secret = {term for p in proposals.memories if p.secret for term in content_terms(p.text)}
        self._holds_a_secret = bool(secret)
        for proposal in proposals.memories:
            await asyncio.sleep(0)  # there may be hundreds, and other users are waiting
            if not self._is_quoted(proposal.quote):
                continue
            corrected: dict[str, object] = {
                "replaces": list(filter(None, map(self._shown_id, proposal.replaces)))
            }
            if secret & (content_terms(proposal.quote) - content_terms(proposal.text)):
                corrected["quote"] = ""
            proposal, data_fault = checks.with_valid_data(proposal.model_copy(update=corrected))
            try:
                memory = checks.to_memory(proposal, self._evidence, self._source)
                self.accepted.append((memory, self._shown_id(proposal.confirms)))
                self._data_faults[memory.id] = data_fault
            except BadInput as error:
                self._refusals.append(refused(error))
        self._forgets = [request for request in proposals.forget if self._is_quoted(request.quote)]
        self._ends = [
            e for e in proposals.ends if self._shown_id(e.id) and self._is_quoted(e.quote)
        ]

    async def carry_out(self, draft: Draft) -> list[Change]:
        buried = await tombstones(draft.store)
        changes = [*self._refusals, *await self._forget(draft, buried)]
        binding = [tombstone for tombstone in buried if tombstone.binds(self._message)]
        if draft.forgotten:
            binding.append(Tombstone.of(draft.forgotten, draft.now))
        for new, confirms in self.accepted:
            await asyncio.sleep(0)
            repeats_what_is_gone = binding and confirms and not draft.find(confirms)
            wanted = None if repeats_what_is_gone else unless_forgotten(new, binding)
            changes.append(
                self._admit(draft, wanted, confirms) if wanted else refused(RULES["forgotten"])
            )
        said_again = {change["id"] for change in changes}
        for request in self._ends:
            if self._shown_id(request.id) not in said_again:  # of a reply that does both, keep it
                changes += self._end(draft, request)
        if self._holds_a_secret:  # the patterns that mask a passage may not know this one
            draft.no_passage = True
        return changes

    def _admit(self, draft: Draft, new: Memory, confirms: str | None) -> Change:
        """Admit a memory. A typed record is first compared with those that it would replace."""
        known = draft.find(confirms)
        earlier = [*draft.rivals(new), *([known] if known and known.status != "held" else [])]
        reason = self._checks.record_review_reason(new, self._message.text, earlier)
        if reason and new.status != "held":
            new = new.changed(status="held", held_because=reason)
        result = draft.admit(new, confirms)
        if result["action"] != "confirmed":
            result["why"] = f"{result['why']} {self._data_faults.get(new.id, '')}".strip()
        return result

    async def _forget(self, draft: Draft, buried: list[Tombstone]) -> list[Change]:
        """Forget what is stored and what is still queued, and say if that may not be all."""
        message, by_tool = self._message, self._source != "user"
        topics = [] if by_tool else topics_to_forget(message.text)
        if not (topics or self._forgets):
            return []
        draft.request = message
        draft.no_passage = True  # the request names what is to be forgotten
        if self._forgets:  # the extractor agrees: "Forget the budget, and splash out" is no request
            draft.topics = topics
        named = [self._shown_id(request.id) for request in self._forgets]
        if by_tool and not all(named):
            return [refused(RULES["not_shown"])]
        stored = filter(None, map(draft.find, dict.fromkeys(named)))
        gone = [m for m in stored if m.last_said_at <= message.at]  # what was said later stays
        changes = draft.forget(*(memory.id for memory in gone))

        for part in queued_parts(await queued_before(draft.store, message), message):
            said = content_terms(part.text)
            if part.id in named or any(topic and topic <= said for topic in topics):
                draft.forgotten.append(said)
                why = "It was still waiting to be remembered."
                changes.append(Change(action="forgotten", id="", text="", why=why))

        if left := count_left(gone, draft, self._shown, message.text):
            why = (
                f"Memories that may be on the same topic remain: {left}. Ask again to forget them."
            )
            changes.append(Change(action="kept", id="", text="", why=why))
        done_already = any(tombstone.asked_in == message.id for tombstone in buried)  # by a tool
        return changes if changes or by_tool or done_already else [refused(RULES["no_match"])]

    def _end(self, draft: Draft, request: End) -> list[Change]:
        message, memory = self._message, draft.find(self._shown_id(request.id))
        if memory is None or memory.last_said_at > message.at or memory.status == "retracted":
            return []
        quote = "" if self._holds_a_secret else clip(self._evidence.masked(request.quote), 500)
        action = "retracted" if request.mistake else "ended"
        event = Event(message.at, action, self._source, quote, message.thread, message.message)
        if request.mistake:
            return retract(draft, memory, event)
        return [end(draft, memory, event)] if memory.status == "current" else []

    def _shown_id(self, id_: str | None) -> str | None:
        """The full id that the model means, if it was shown that memory."""
        return resolve_id(id_, self._shown) if id_ else None

    def _is_quoted(self, quote: str) -> bool:
        try:
            self._evidence.check_quote(quote)
        except BadInput as error:
            self._refusals.append(refused(error))
            return False
        return True
