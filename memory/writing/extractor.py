"""The one model call that turns a message into proposals."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage

from ..errors import CutOff, Moderated, Unavailable
from ..kinds.kind import Kind
from ..language.secrets import find_secrets
from ..language.sentences import is_statement, sentences
from ..language.text import count_tokens
from ..proposals import Proposal, Proposals, parse, schema
from ..recall.lines import as_lines
from ..storage.pending import PendingMessage
from .json_call import JsonCall
from .model_call import call_unseen, stopped_early
from .prompt_cache import system_message

_PROMPT = Path(__file__).with_suffix(".md").read_text("utf-8").strip()
_IN_PARTS = (
    "The user's message is in numbered parts, sent one after another. Note facts from every part, "
    "and take each quote from a single part. If a part corrects an earlier one, note only the "
    "correction."
)
_PASSAGE_TOKENS = 120


class Unreadable(Unavailable):
    """The model answered, but not with proposals."""


class Extractor:
    """Asks the model for proposals. With no model, it proposes the statements word for word."""

    def __init__(
        self,
        model: BaseChatModel | None,
        kinds: Iterable[Kind],
        sensitive: str = "",
        seconds: float = 60,
        notes: str = "",
    ) -> None:
        """`notes` is a team's own guidance, which is added to the prompt as it is written."""
        self.model, self.seconds = model, seconds
        writable = [kind for kind in kinds if kind.from_chat]
        filled = {
            "{kinds}": "\n".join(map(_described, writable)),
            "{sensitive}": f", or touches on: {sensitive}" if sensitive else "",
        }
        # Not str.format, so that every other brace in the file is plain text.
        self._prompt = re.sub(r"\{\w+\}", lambda name: filled.get(name[0], name[0]), _PROMPT)
        if notes:
            self._prompt += f"\n\nAlso follow these notes from the team:\n{notes}"
        self.call = JsonCall(model, "memories", schema(writable), job="extraction")

    async def propose(
        self,
        message: PendingMessage,
        known: Sequence[str],
        earlier: Sequence[str] = (),
        *,
        in_parts: bool = False,
    ) -> Proposals:
        """`in_parts` says that the message is a batch of several, joined as numbered parts."""
        if self.model is None:
            return Proposals(memories=[Proposal(text=p, quote=p) for p in _passages(message.text)])
        parts = [
            as_lines("known", known),
            as_lines("earlier", earlier),
            _IN_PARTS if in_parts else "",
            f"The message was written on {message.at:%A %Y-%m-%d}.",
        ]
        system = system_message(self._prompt, "\n\n".join(filter(None, parts)))
        prompt = [system, HumanMessage(message.text)]
        try:
            reply = await self.call.ask(self.model, prompt, self.seconds)
        except (CutOff, Moderated) as error:  # about this message alone, so not an outage
            if earlier and isinstance(error, Moderated):  # an earlier message may be the cause
                return await self.propose(message, known, in_parts=in_parts)
            raise Unreadable(str(error)) from None
        if why := stopped_early(reply):
            raise Unreadable(f"The extractor's reply was {why}.")
        try:
            return parse(reply.text)
        except ValueError as error:
            raise Unreadable(f"The extractor's reply could not be read: {error}.") from None

    async def is_up(self) -> bool:
        try:
            if self.model:
                await call_unseen(self.model, [HumanMessage("Say OK.")], self.seconds)
        except Unavailable:
            return False
        return True


def _described(kind: Kind) -> str:
    fields = f' Add "field", such as {", ".join(kind.fields)}.' if kind.fields else ""
    if shape := kind.json_schema():
        fields = (
            ' Add "data": the whole record, keeping known values that still hold and guessing none.'
            f" Its JSON Schema: {json.dumps(shape, ensure_ascii=False, separators=(',', ':'))}"
        )
    return f"  {kind.name}: {kind.description}{fields}"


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
