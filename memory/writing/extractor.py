"""The one model call that turns a message into proposals."""

import json
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from ..errors import CutOff, Moderated, Rejected, Unavailable
from ..kinds.kind import Kind
from ..language.secrets import find_secrets
from ..language.sentences import is_statement, sentences
from ..language.text import count_tokens
from ..proposals import Proposal, Proposals, parse, schema
from ..recall.prompt_block import as_data, shown
from ..record import Memory
from ..storage.pending import PendingMessage
from .model_call import call_unseen, stopped_early

_PROMPT = Path(__file__).with_suffix(".md").read_text("utf-8").strip()
_PASSAGE_TOKENS = 120


class Unreadable(Unavailable):
    """The model answered, but not with proposals."""


class Extractor:
    """With no model, the user's statements are proposed word for word."""

    def __init__(
        self,
        model: BaseChatModel | None,
        kinds: Iterable[Kind],
        sensitive: str = "",
        seconds: float = 60,
    ) -> None:
        self.model, self.seconds = model, seconds
        writable = [kind for kind in kinds if kind.from_chat]
        self._schema = schema(writable)
        self._prompt = _PROMPT.format(
            kinds="\n".join(map(_described, writable)),
            sensitive=f", or touches on: {sensitive}" if sensitive else "",
            schema=json.dumps(self._schema, separators=(",", ":")),
        )
        self._takes_schema = True

    async def propose(self, message: PendingMessage, related: Sequence[Memory]) -> Proposals:
        if self.model is None:
            return Proposals(memories=[Proposal(text=p, quote=p) for p in _passages(message.text)])
        parts = [
            self._prompt,
            as_data("known", map(shown, related)),
            as_data("assistant_said", filter(None, [message.asked])),
            f"The message was written on {message.at:%A %Y-%m-%d}.",
        ]
        prompt = [SystemMessage("\n\n".join(filter(None, parts))), HumanMessage(message.text)]
        try:
            reply = await self._ask(self.model, prompt)
        except (CutOff, Moderated) as error:  # about this message alone, so not an outage
            raise Unreadable(str(error)) from None
        if why := stopped_early(reply):
            raise Unreadable(f"The extractor's reply was {why}.")
        try:
            return parse(reply.text)
        except ValueError as error:
            raise Unreadable(f"The extractor's reply could not be read: {error}.") from None

    async def _ask(self, model: BaseChatModel, prompt: list[BaseMessage]) -> AIMessage:
        call = partial(call_unseen, model, prompt, self.seconds)
        if self._takes_schema:
            wanted = {"name": "memories", "schema": self._schema, "strict": False}
            try:
                return await call(response_format={"type": "json_schema", "json_schema": wanted})
            except Rejected:
                pass
        # Many providers refuse json_schema. The prompt holds the schema too, so ask plainly.
        reply = await call()
        self._takes_schema = False
        return reply


def _described(kind: Kind) -> str:
    fields = f" Give a field, such as {', '.join(kind.fields)}." if kind.fields else ""
    return f"- {kind.name}: {kind.description}{fields}"


def _passages(text: str) -> list[str]:
    """Runs of statements, kept together so that "She is three" stays beside "I have a cat"."""
    passages, secrets = [""], find_secrets(text)
    for sentence in sentences(text):
        if not is_statement(sentence) or any(secret in sentence for secret in secrets):
            passages.append("")
        elif count_tokens(passages[-1] + sentence) <= _PASSAGE_TOKENS:
            passages[-1] += sentence
        else:
            passages += [sentence[i : i + 2000] for i in range(0, len(sentence), 2000)]
    return [passage.strip() for passage in passages if passage.strip()]
