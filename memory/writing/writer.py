"""From messages to memories: the gate, the extractor, the checks, then one commit."""

from collections.abc import Collection, Mapping, Sequence

from langchain_core.language_models import BaseChatModel

from ..kinds.kind import Kind
from ..proposals import Proposals
from ..recall.search import Searcher
from ..storage.audit import EXTRACTION, Call, Decision, Step, step_key
from ..storage.pending import PendingMessage
from ..storage.rows import PENDING, explanations_of
from ..storage.transcript import forbid_passage
from ..storage.user_store import UserStore
from .batching import Batch, as_one, earlier_for_batch, known_for_batch
from .checks import Checks
from .commit import open_draft, save_draft
from .costs import collecting_calls, save_calls
from .extractor import Extractor
from .gate import worth_a_call
from .plan import Plan, with_exchanges
from .reconcile import Change
from .rules import rule_of


class Reworded(Exception):
    """The queued message was edited, or lost some words to a forget, while it was being read."""


class Writer:
    """What all users' writes share within a process."""

    def __init__(
        self, searcher: Searcher, model: BaseChatModel | None, kinds: Mapping[str, Kind]
    ) -> None:
        self.searcher = searcher
        limits = searcher.limits
        self.extractor = Extractor(
            model,
            kinds.values(),
            limits.sensitive_topics,
            limits.model_timeout,
            limits.extraction_notes,
        )
        self.checks = Checks(kinds, limits, searcher.clock)

    @property
    def batch_size(self) -> int:
        """How many messages may share a call. With no model there is no call to save."""
        return self.searcher.limits.extract_every if self.extractor.model else 1

    async def propose(
        self, store: UserStore, batch: Batch
    ) -> tuple[Proposals, list[str], list[Call]]:
        """Ask the extractor. Returns its proposals, the ids that it was shown, and the calls."""
        batch = [message for message in batch if worth_a_call(message.text, asked=message.asked)]
        if not batch:
            return Proposals(memories=[]), [], []
        known, earlier = {}, []
        if self.extractor.model:
            known = await known_for_batch(self.searcher, store, batch)
            earlier = await earlier_for_batch(store, batch)
        with collecting_calls() as calls:
            try:
                proposals = await self.extractor.propose(
                    as_one(batch), [*known.values()], earlier, in_parts=len(batch) > 1
                )
            except Exception:  # a reply that cannot be read is paid for too
                ids = [message.message for message in batch]
                await save_calls(store, self.searcher.clock, calls, batch[0].thread, ids)
                raise
        return proposals, [*known], calls

    async def apply(
        self,
        store: UserStore,
        message: PendingMessage,
        proposals: Proposals,
        shown: Collection[str],
        *,
        source: str = "user",
        dequeue: bool = False,
        calls: Sequence[Call] = (),
        count_calls: bool = True,
    ) -> list[Change]:
        """Check the proposals, and store those that pass. Only the `shown` ids can be changed.

        With `dequeue`, the message leaves the queue in the same transaction, which also
        stores its explanation. Messages that shared their `calls` must count them only once.
        """
        plan = Plan(message, shown, source)
        await plan.check(proposals, self.checks)
        vectors = await self.searcher.vectors(new.indexed_text for new, _ in plan.accepted)
        async with store.transaction(reading=[PENDING.at(message.id)]) as tx:
            tx.add_calls(self.searcher.clock(), calls if count_calls else ())
            queued = await tx.read(PENDING, message.id) if dequeue else None
            if dequeue and not queued:
                return []  # another process has finished it, or it was retracted
            if queued and queued.text != message.text:
                raise Reworded
            draft = await open_draft(self.searcher, tx)
            draft.queued, draft.source = queued, source
            changes = await plan.carry_out(draft)
            await save_draft(self.searcher, tx, draft, vectors)
            if draft.no_passage:
                tx.delete_passages([message.id])
            if draft.no_passage and queued and queued.order:
                forbid_passage(tx, queued)
            if queued:
                tx.delete_pending(message.id)
            changes = with_exchanges(changes, draft.passages_forgotten)
            if queued and queued.order:
                step = Step(decisions=list(map(_decision, changes)), calls=list(calls))
                tx.put(explanations_of(message.thread), step_key(message.message, EXTRACTION), step)
        return changes


def _decision(change: Change) -> Decision:
    by_a_rule = change["action"] in {"refused", "held"}
    return Decision(change["action"], change["id"], rule_of(change["why"]) if by_a_rule else "")
