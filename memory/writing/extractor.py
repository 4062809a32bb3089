"""The one model call that turns a message into proposals."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from ..errors import CutOff, Moderated, Rejected, Unavailable
from ..kinds.kind import Kind
from ..language.secrets import find_secrets
from ..language.sentences import is_statement, sentences
from ..language.text import count_tokens
from ..proposals import Proposal, Proposals, parse, schema
from ..recall.lines import as_lines
from ..storage.pending import PendingMessage
from .model_call import call_unseen, stopped_early
from .prompt_cache import system_message

_PROMPT = Path(__file__).with_suffix(".md").read_text("utf-8").strip()
_PASSAGE_TOKENS = 120
_REPLY_TOKENS = 8000  # far more than the JSON needs, since a reasoning model spends them too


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
        wanted = {"name": "memories", "schema": schema(writable), "strict": False}
        shape = {"response_format": {"type": "json_schema", "json_schema": wanted}}
        bound = _length_bound(model)
        self._options = [shape | bound, bound, shape, {}] if bound else [shape, {}]
        """Many providers refuse one option or another. The first set that works is kept."""

    async def propose(
        self, message: PendingMessage, known: Sequence[str], earlier: Sequence[str] = ()
    ) -> Proposals:
        if self.model is None:
            return Proposals(memories=[Proposal(text=p, quote=p) for p in _passages(message.text)])
        parts = [
            as_lines("known", known),
            as_lines("earlier", earlier),
            f"The message was written on {message.at:%A %Y-%m-%d}.",
        ]
        system = system_message(self._prompt, "\n\n".join(filter(None, parts)))
        prompt = [system, HumanMessage(message.text)]
        try:
            reply = await self._ask(self.model, prompt)
        except (CutOff, Moderated) as error:  # about this message alone, so not an outage
            if earlier and isinstance(error, Moderated):  # an earlier message may be the cause
                return await self.propose(message, known)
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

    async def _ask(self, model: BaseChatModel, prompt: list[BaseMessage]) -> AIMessage:
        options = self._options
        while True:
            try:
                reply = await call_unseen(
                    model, prompt, self.seconds, job="extraction", **options[0]
                )
            except Rejected:
                options = options[1:]
                if not options:
                    raise
            else:
                self._options = options
                return reply


def _length_bound(model: BaseChatModel | None) -> dict[str, Any]:
    """Return the option that limits the reply's length, unless the operator has set a limit."""
    names = [name for name in ("max_tokens", "max_output_tokens") if hasattr(model, name)]
    extra_body = getattr(model, "extra_body", None) or {}
    if not names or any(name.startswith("max_") for name in extra_body):
        return {}
    limit = getattr(model, names[0])
    # langchain-anthropic fills in the model's maximum when no limit is given.
    maximum = (getattr(model, "profile", None) or {}).get("max_output_tokens")
    if limit and (limit != maximum or limit < _REPLY_TOKENS):
        return {}
    if getattr(model, "openai_api_base", None) and not getattr(model, "use_responses_api", False):
        # The client would rename it to max_completion_tokens, which Ollama, for one, ignores.
        return {"extra_body": {**extra_body, "max_tokens": _REPLY_TOKENS}}
    return {names[0]: _REPLY_TOKENS}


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
