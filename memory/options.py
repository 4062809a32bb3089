"""The engine's settings. docs/reference/settings.md explains each."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from .errors import BadInput, conceal


def _checked_url(url: str) -> str:
    if url and not url.startswith(("http://", "https://")):
        raise ValueError("it should begin with http:// or https://")
    return url


def _concealed(key: SecretStr) -> SecretStr:
    conceal(key.get_secret_value())
    return key


Share = Annotated[float, Field(ge=0, le=1)]
HttpUrl = Annotated[str, AfterValidator(_checked_url)]
Key = Annotated[SecretStr, AfterValidator(_concealed)]
"""A secret that is kept out of every error message."""


class MemoryLimits(BaseModel):
    """What the engine is tuned by. Making one never reads the environment."""

    memory_tokens: PositiveInt = 1000
    recall_limit: PositiveInt = 10
    relevance_floor: Share = 0.3
    recall_conversations: bool = True
    reflect: bool = True
    embeddings_query_prefix: str = ""
    embeddings_memory_prefix: str = ""

    review: Literal["none", "doubtful", "all"] = "doubtful"
    sensitive_topics: str = ""
    extraction_notes: str = ""
    extract_every: Annotated[int, Field(ge=1, le=20)] = 1
    model_timeout: PositiveFloat = 60
    write_attempts: PositiveInt = 3
    max_memories: PositiveInt = 50_000
    max_passages: PositiveInt = 10_000
    import_extract_limit: Annotated[int, Field(ge=0)] = 200

    event_days: PositiveInt = 30
    archive_days: PositiveInt = 90
    archive_below: Share = 0.4
    retention_days: Annotated[int, Field(gt=0, le=36_500)] | None = None

    cache_mb: PositiveInt = 256
    cache_seconds: PositiveFloat = 300

    def with_notes(self, notes: str) -> Self:
        """A copy whose `extraction_notes` begin with these notes."""
        joined = f"{notes}\n{self.extraction_notes}".strip()
        return self.model_copy(update={"extraction_notes": joined}) if notes else self

    @property
    def reflects(self) -> bool:
        """Whether reflection is on, given a model. It reads passages, and so needs them."""
        return self.reflect and self.recall_conversations

    @property
    def fills_budget(self) -> bool:
        """Whoever sets a floor or a limit wants no other memories in the prompt."""
        return not {"relevance_floor", "recall_limit"} & self.model_fields_set


class MemorySettings(BaseSettings, MemoryLimits):
    """The environment, then `.env` in the working directory, then these defaults."""

    model_config = SettingsConfigDict(
        env_file=".env",
        env_file_encoding="utf-8-sig",  # Notepad may begin the file with a byte-order mark
        env_ignore_empty=True,
        extra="ignore",
        populate_by_name=True,
        str_strip_whitespace=True,
    )

    openai_base_url: HttpUrl | None = Field(
        None, validation_alias=AliasChoices("openai_base_url", "openai_api_base")
    )
    openai_api_key: Key | None = None

    embeddings: str = "local"
    embeddings_base_url: HttpUrl | None = None
    embeddings_api_key: Key | None = None
    reranker: str | None = None

    data_dir: Path = Path(".recollect")
    database_url: SecretStr | None = None
    pool_size: Annotated[int, Field(ge=2)] = 10
    store_url: SecretStr | None = None
    cache_url: SecretStr | None = None
    vector_index: SecretStr = SecretStr("local")
    graph_url: SecretStr | None = None

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        """Read the settings, or say which is wrong. Its value may be secret, so is not shown."""
        if unknown := overrides.keys() - cls.model_fields.keys():
            raise BadInput(f"There is no setting {min(unknown)!r}.")
        try:
            return cls(**overrides)
        except ValidationError as error:
            faults = "; ".join(f"{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
            raise BadInput(f"Bad setting {faults}".replace("Value error, ", "")) from None
        except UnicodeDecodeError:
            raise BadInput(
                ".env is not UTF-8 text. Save it again with the encoding UTF-8."
            ) from None
