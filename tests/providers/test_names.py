"""What a MODEL value means. No request is made."""

import sys

import pytest

from errors import BadInput
from graph.models import chat_model
from settings import Settings
from tests.providers.rig import installed

LOCAL = "http://127.0.0.1:1/v1"

pytestmark = pytest.mark.usefixtures("dotenv")


@pytest.mark.parametrize("name", ["qwen3:8b", "deepseek:latest", "openai/gpt-oss:20b", "openai:x"])
def test_with_a_base_url_the_name_is_that_servers_own(name):
    model = chat_model(name, Settings(openai_base_url=LOCAL))
    assert (model.model_name, model.openai_api_base) == (name, LOCAL)
    assert not model.use_responses_api


@pytest.mark.parametrize(
    ("name", "options", "sent", "responses"),
    [
        ("gpt-5.6", {}, "gpt-5.6", True),
        ("openai:gpt-5.6", {}, "gpt-5.6", True),
        ("ft:gpt-4.1:acme::1", {}, "ft:gpt-4.1:acme::1", True),
        ("gpt-5.6", {"openai_base_url": "https://api.openai.com/v1"}, "gpt-5.6", True),
        ("gpt-4.1", {"model_extra_body": '{"seed": 7}'}, "gpt-4.1", False),
        ("gpt-4.1", {"model_api": "chat"}, "gpt-4.1", False),
    ],
)
def test_which_api_openai_is_spoken_to_in(name, options, sent, responses):
    model = chat_model(name, Settings(openai_api_key="unused", model_timeout=300, **options))
    assert (model.model_name, model.use_responses_api) == (sent, responses)
    assert (model.request_timeout, model.stream_chunk_timeout) == (300, None)


@pytest.mark.parametrize(
    ("name", "cure"),
    [
        ("anthropic:claude", "uv sync --inexact --extra anthropic"),
        ("groq:llama", "pip install langchain-groq"),
        ("deepseek:deepseek-flash", "DEEPSEEK_API_KEY"),
        ("qwen3:8b", "set OPENAI_BASE_URL"),
        ("gpt-5.6", "OPENAI_API_KEY"),
    ],
)
def test_what_is_missing_is_named(name, cure, monkeypatch):
    from langchain.chat_models import base

    base._get_chat_model_creator.cache_clear()
    for package in ("langchain_anthropic", "langchain_groq"):
        monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(BadInput, match=cure):
        chat_model(name, Settings())


def test_the_environment_wins_over_dotenv(dotenv, monkeypatch):
    installed("langchain_anthropic")
    dotenv(ANTHROPIC_API_KEY="from-the-file")
    with monkeypatch.context() as patch:
        patch.setenv("ANTHROPIC_API_KEY", "from-the-environment")
        model = chat_model("anthropic:claude", Settings(model_extra_body='{"max_tokens": 7}'))
    assert model.anthropic_api_key.get_secret_value() == "from-the-environment"
    assert model.max_tokens == 7
