import os
from unittest.mock import patch

import pytest
from langsmith.utils import get_env_var, tracing_is_enabled

from settings import Settings, load_settings


@pytest.mark.parametrize(
    ("written", "exported", "tracing"),
    [
        ("LANGSMITH_TRACING=true", {}, True),
        ("LANGCHAIN_TRACING_V2=true", {}, True),
        ("LANGSMITH_API_KEY=not-a-key", {}, False),
        ("LANGSMITH_TRACING=true", {"LANGSMITH_TRACING": "false"}, False),
    ],
)
def test_dotenv_switches_tracing_on_only_when_it_asks(tmp_path, written, exported, tracing):
    (tmp_path / ".env").write_text(f"{written}\nLANGSMITH_PROJECT=desk\nOTHER=1\n", "utf-8-sig")
    with (
        patch.dict(os.environ, exported, clear=True),
        patch.dict(Settings.model_config, env_file=tmp_path / ".env"),
    ):
        try:
            tracing_is_enabled()  # LangSmith caches what it has read
            load_settings()
            assert tracing_is_enabled() == tracing
            assert (os.environ["LANGSMITH_PROJECT"], os.environ.get("OTHER")) == ("desk", None)
        finally:
            get_env_var.cache_clear()
