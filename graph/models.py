"""Make the chat model that a name stands for. To use another client, change this file."""

import os
import re
from typing import Any
from urllib.parse import urlsplit

from langchain_core.language_models import BaseChatModel
from pydantic import SecretStr, ValidationError

from errors import BadInput, describe
from settings import Settings, export_dotenv

# Families that may omit the opening <think> tag. A wrong guess only delays one reply's stream.
_MAY_THINK_FIRST = re.compile(r"(?i)\br1\b|qwq|qwen-?3|think|minimax|glm|nemotron")
_EXTRAS = {"anthropic": "anthropic", "google_genai": "google-genai"}


def chat_model(name: str | None, settings: Settings) -> BaseChatModel | None:
    """Return a client for the named model, or None if there is no name.

    With OPENAI_BASE_URL set, the name is sent to that server as it is, even if it has a colon.
    """
    if not name:
        return None
    provider, _, rest = name.partition(":")
    if settings.openai_base_url or not rest or provider == "ft":  # ft: is an OpenAI fine-tune
        return _openai(name, settings)
    if provider == "openai":
        return _openai(rest, settings)
    export_dotenv()  # a provider's package reads its key from the environment
    if provider == "deepseek":  # its own package does not send the model's reasoning back
        if not (key := os.environ.get("DEEPSEEK_API_KEY")):
            raise BadInput(f"The model is {name}, so set DEEPSEEK_API_KEY too.")
        url = os.environ.get("DEEPSEEK_API_BASE") or "https://api.deepseek.com"
        deepseek = {"openai_base_url": url, "openai_api_key": SecretStr(key), "model_api": "chat"}
        return _openai(rest, settings.model_copy(update=deepseek))
    return _from_package(provider, rest, settings)


def _openai(name: str, settings: Settings) -> BaseChatModel:
    url = settings.openai_base_url
    if not (settings.openai_api_key or url):
        raise BadInput(
            "MODEL is set, so set OPENAI_API_KEY too, or OPENAI_BASE_URL for a local server."
        )
    from langchain_openai import ChatOpenAI  # slow to import, and not needed with no model

    from graph.compatible import CompatibleChat

    options: dict[str, Any] = {
        "model": name,
        "base_url": url,
        "api_key": settings.openai_api_key or SecretStr("unused"),
        "timeout": settings.model_timeout,
        "stream_chunk_timeout": None,  # `call_model` sets a deadline for the whole call
        "max_retries": settings.model_retries,
        "extra_body": settings.model_extra_body,
        "stream_usage": True,
    }
    # The two APIs name their options differently. An extra body is assumed to be for the older one.
    direct = not url or urlsplit(url).hostname == "api.openai.com"
    default_api = "responses" if direct and not settings.model_extra_body else "chat"
    if (settings.model_api or default_api) == "responses":
        return ChatOpenAI(
            **options, use_responses_api=True, store=False, require_finish_signal=True
        )
    guess = {"thinks_first": bool(_MAY_THINK_FIRST.search(name))}
    return CompatibleChat(**options, use_responses_api=False, metadata=guess)


def _from_package(provider: str, name: str, settings: Settings) -> BaseChatModel:
    from langchain.chat_models import init_chat_model

    options: dict[str, Any] = {
        "timeout": settings.model_timeout,
        "max_retries": settings.model_retries,
        **(settings.model_extra_body or {}),
    }
    if provider in _EXTRAS:  # these always give a finish reason, so a stream without one is cut off
        options.setdefault("require_finish_signal", True)
    try:
        model: BaseChatModel = init_chat_model(name, model_provider=provider, **options)
    except ImportError as error:
        extra = _EXTRAS.get(provider)
        hint = f" In the checkout, run `uv sync --inexact --extra {extra}`." if extra else ""
        raise BadInput(f"The provider {provider} is not installed. {error}.{hint}") from None
    except ValidationError as error:  # its own text would quote the values, including API keys
        faults = " ".join("; ".join(fault["msg"] for fault in error.errors()).split())
        raise BadInput(f"The provider {provider} cannot be set up. {faults}") from None
    except Exception as error:
        raise BadInput(
            f"{provider} cannot be used as a provider. If {provider}:{name} is a model on your "
            f"own server, set OPENAI_BASE_URL. {describe(error)}"
        ) from None
    return model
