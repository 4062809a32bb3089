"""From one message to memories: the gate, the extractor, the checks, then one commit."""

from collections.abc import Collection, Mapping

from langchain_core.language_models import BaseChatModel

from ..errors import BadInput
from ..kinds.kind import Kind
from ..language.text import clip
from ..proposals import Proposals
from ..recall.search import Searcher
from ..record import Memory
from ..storage.pending import PendingMessage
from ..storage.user_store import UserStore
from .background import Background
from .checks import Checks
from .commit import drafting
from .evidence import Evidence
from .extractor import Extractor
from .gate import worth_a_call
from .reconcile import Change

_RELATED, _STANDING = 12, 40
_KNOWN_TOKENS = 150


class Writer:
    """What all users' writes share within a process."""

    def __init__(
        self, searcher: Searcher, model: BaseChatModel | None, kinds: Mapping[str, Kind]
    ) -> None:
        self.searcher = searcher
        self.extractor = Extractor(
            model, kinds.values(), searcher.limits.sensitive_topics, searcher.limits.model_timeout
        )
        self.checks = Checks(kinds, searcher.limits, searcher.clock)
        self.background = Background()
        self.in_flight: set[str] = set()
        """Messages whose turn is running here, which another turn need not finish for them."""

    async def propose(
        self, store: UserStore, message: PendingMessage
    ) -> tuple[Proposals, list[str]]:
        """The proposals, and the ids of the known memories that the extractor was shown."""
        if not worth_a_call(message.text, asked=message.asked):
            return Proposals(memories=[]), []
        known = await self._known(store, message) if self.extractor.model else []
        return await self.extractor.propose(message, known), [memory.id for memory in known]

    async def apply(
        self,
        store: UserStore,
        message: PendingMessage,
        proposals: Proposals,
        shown: Collection[str],
        *,
        source: str = "user",
        settles: str | None = None,
    ) -> list[Change]:
        """Check the proposals, and write those that pass. Only the `shown` ids can be touched."""
        changes, accepted, unwanted = [], [], []
        evidence = Evidence(message)
        for proposal in proposals.memories:
            try:
                evidence.check_quote(proposal.quote)
                replaces = [id_ for id_ in proposal.replaces if id_ in shown]
                confirms = proposal.confirms if proposal.confirms in shown else None
                proposal = proposal.model_copy(update={"replaces": replaces})
                accepted.append((self.checks.to_memory(proposal, evidence, source), confirms))
            except BadInput as error:
                changes.append(_refused(error))
        for request in proposals.forget:
            try:
                evidence.check_quote(request.quote)
                if request.id not in shown:
                    raise BadInput("It names a memory that the model was not shown.")
                unwanted.append(request.id)
            except BadInput as error:
                changes.append(_refused(error))

        vectors = await self.searcher.vectors(new.indexed_text for new, _ in accepted)
        async with drafting(self.searcher, store, vectors=vectors, settles=settles) as draft:
            if settles and not (draft.queued and draft.queued.text == message.text):
                draft.queued = None  # it was settled, taken back or changed during the extraction
                return []
            for id_ in unwanted:
                known = draft.find(id_)
                if known and known.last_said_at <= message.at:  # what was said later stays
                    changes.append(draft.forget(id_))
            changes += [draft.admit(new, confirms) for new, confirms in accepted]
        return changes

    async def _known(self, store: UserStore, message: PendingMessage) -> list[Memory]:
        """The memories that the message may confirm, replace or ask to forget."""
        found = await self.searcher.search(
            store, message.text, limit=_RELATED, previous=message.asked, shared=False
        )
        standing = found.index.standing(self.searcher.clock())[:_STANDING]
        stored = found.index.memories  # a hit may also be a digest, which cannot be replaced
        known = {
            memory.id: memory.changed(text=clip(memory.text, _KNOWN_TOKENS))
            for memory in [*standing, *(hit.memory for hit in found.hits)]
            if memory.id in stored and memory.status == "current"
        }
        return list(known.values())


def _refused(error: BadInput) -> Change:
    return Change(action="refused", id="", text="", why=str(error))  # its text may be a secret
