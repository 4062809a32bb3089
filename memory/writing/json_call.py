"""A model call that asks for JSON, with whichever of the options for that the provider takes."""

from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage

from ..errors import Rejected
from .model_call import call_unseen

_REPLY_TOKENS = 8000  # far more than the JSON needs, since a reasoning model spends them too


class JsonCall:
    def __init__(
        self, model: BaseChatModel | None, name: str, schema: dict[str, Any], job: str
    ) -> None:
        self._job = job
        wanted = {"name": name, "schema": schema, "strict": False}
        shape = {"response_format": {"type": "json_schema", "json_schema": wanted}}
        bound = _length_bound(model)
        self.options = [shape | bound, bound, shape, {}] if bound else [shape, {}]
        """Many providers refuse one option or another. The first set that works is kept."""

    async def ask(
        self, model: BaseChatModel, prompt: Sequence[BaseMessage], seconds: float
    ) -> AIMessage:
        options = self.options
        while True:
            try:
                reply = await call_unseen(model, prompt, seconds, job=self._job, **options[0])
            except Rejected:
                options = options[1:]
                if not options:
                    raise
            else:
                self.options = options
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
