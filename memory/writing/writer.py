"""From one message to memories: the gate, the extractor, the checks, then one commit."""

from collections.abc import Collection, Mapping

from langchain_core.language_models import BaseChatModel

from ..kinds.kind import Kind
from ..proposals import Proposals
from ..recall.search import Searcher
from ..storage.pending import PendingMessage
from ..storage.user_store import UserStore
from .background import Background
from .backlog import Backlog
from .briefing import earlier_turns, known_memories
from .checks import Checks
from .commit import drafting
from .extractor import Extractor
from .gate import worth_a_call
from .plan import Plan, with_exchanges
from .reconcile import Change


class Reworded(Exception):
    """The queued message was edited, or lost some words to a forget, while it was being read."""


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
        self.backlog = Backlog()

    async def propose(
        self, store: UserStore, message: PendingMessage
    ) -> tuple[Proposals, list[str]]:
        """The proposals, and the ids of the known memories that the extractor was shown."""
        if not worth_a_call(message.text, asked=message.asked):
            return Proposals(memories=[]), []
        known, earlier = {}, []
        if self.extractor.model:
            known = await known_memories(self.searcher, store, message)
            earlier = await earlier_turns(store, message)
        return await self.extractor.propose(message, [*known.values()], earlier), [*known]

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
        plan = Plan(message, shown, source)
        await plan.check(proposals, self.checks)
        vectors = await self.searcher.vectors(new.indexed_text for new, _ in plan.accepted)
        async with drafting(self.searcher, store, vectors=vectors, settles=settles) as draft:
            if settles and not draft.queued:
                return []  # another process has finished it, or it was taken back
            if draft.queued and draft.queued.text != message.text:
                raise Reworded
            changes = await plan.carry_out(draft)
        return with_exchanges(changes, draft.passages_forgotten)
