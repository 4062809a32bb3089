"""Every setting of the release is still read, under its name."""

from pathlib import Path

import pytest
from pydantic import SecretStr

from errors import BadInput
from settings import Settings, load_settings

URL = "http://127.0.0.1/v1"
WHOLE_NUMBERS = """window_tokens window_turns summary_every summary_tokens memory_tokens
    recall_limit tool_rounds tool_timeout tool_result_tokens write_attempts max_memories event_days
    archive_days cache_mb cache_seconds model_timeout model_retries pool_size rate_limit"""
NAMES = "model memory_model profile reranker sensitive_topics auth_audience auth_issuer"
KEYS = "openai_api_key embeddings_api_key auth_jwt_secret"
VALUES = {
    **dict.fromkeys(WHOLE_NUMBERS.split(), 77),
    **dict.fromkeys(NAMES.split(), "a_name"),
    **dict.fromkeys(KEYS.split(), "a-key-for-the-settings-test-0123456789"),
    **dict.fromkeys(["openai_base_url", "embeddings_base_url", "auth_jwks_url"], URL),
    "relevance_floor": 0.77,
    "archive_below": 0.77,
    "review": "all",
    "embeddings": "multilingual",
    "data_dir": Path("elsewhere"),
    "database_url": "memory://",
    "store_url": "redis://127.0.0.1/1",
    "cache_url": "redis://127.0.0.1/2",
    "vector_index": "chroma",
    "graph_url": "bolt://127.0.0.1",
}


def values_of(settings):
    found = {name: getattr(settings, name) for name in VALUES}
    return {k: v.get_secret_value() if isinstance(v, SecretStr) else v for k, v in found.items()}


def test_each_is_an_argument():
    assert values_of(Settings(**VALUES)) == VALUES


def test_each_is_an_environment_variable(monkeypatch):
    for name, value in VALUES.items():
        monkeypatch.setenv(name.upper(), str(value))
    monkeypatch.setenv("MODEL_EXTRA_BODY", '{"seed": 7}')
    assert values_of(load_settings()) == VALUES
    assert load_settings().model_extra_body == {"seed": 7}


def test_two_have_a_second_name(monkeypatch):
    monkeypatch.setenv("MODEL_NAME", "a_name")
    monkeypatch.setenv("OPENAI_API_BASE", URL)
    assert (Settings().model, Settings().openai_base_url) == ("a_name", URL)


def test_a_bad_one_is_named(monkeypatch):
    monkeypatch.setenv("WINDOW_TURNS", "many")
    with pytest.raises(BadInput, match="WINDOW_TURNS"):
        load_settings()
