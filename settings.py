"""The template's settings, added to the engine's. See docs/reference/settings.md."""

import os
from typing import Any, Literal

from dotenv import dotenv_values
from langsmith.utils import get_env_var
from pydantic import AliasChoices, Field, Json, NonNegativeInt, PositiveFloat, PositiveInt

from errors import conceal
from memory import HttpUrl, Key, MemoryLimits, MemorySettings


class Limits(MemoryLimits):
    """What the nodes and the engine are tuned by. `Limits()` never reads the environment."""

    window_tokens: PositiveInt = 3000
    window_turns: PositiveInt = 12
    summary_every: PositiveInt = 4
    summary_tokens: PositiveInt = 400

    model_thinks_first: bool = False

    tool_rounds: PositiveInt = 6
    tool_timeout: PositiveFloat = 30
    tool_result_tokens: PositiveInt = 1500


class Settings(MemorySettings, Limits):
    """The environment, then `.env` in the working directory, then the defaults."""

    model: str | None = Field(None, validation_alias=AliasChoices("model", "model_name"))
    memory_model: str | None = None
    model_api: Literal["chat", "responses"] | None = None
    model_retries: NonNegativeInt = 2
    model_extra_body: Json[dict[str, Any]] | None = None
    profile: str | None = None

    auth_jwt_secret: Key | None = None
    auth_jwks_url: HttpUrl | None = None
    auth_audience: str | None = None
    auth_issuer: str | None = None
    cors_origins: str = ""
    rate_limit: PositiveInt = 120


def load_settings() -> Settings:
    settings = Settings.load()
    export_dotenv(("LANGSMITH_", "LANGCHAIN_"))
    get_env_var.cache_clear()  # type: ignore[attr-defined]  # LangSmith may have looked already
    return settings


def export_dotenv(prefixes: tuple[str, ...] = ("",)) -> None:
    """Pass `.env` on to the libraries that read only the environment, which still wins."""
    file = Settings.model_config.get("env_file")
    written = dotenv_values(str(file), encoding="utf-8-sig") if file else {}
    for name, value in written.items():
        wanted = name.startswith(prefixes) and name.lower() not in Settings.model_fields
        if value and wanted and not os.environ.get(name):
            os.environ[name] = value
    for name, value in os.environ.items():
        if name.startswith(prefixes) and name.endswith(("_KEY", "_TOKEN")):
            conceal(value)
