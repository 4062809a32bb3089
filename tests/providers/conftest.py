import os
from unittest.mock import patch

import pytest

from settings import Settings


@pytest.fixture(autouse=True)
def _no_certificates(tmp_path, monkeypatch):
    """The mock servers speak plain HTTP, and each client would parse the whole bundle."""
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))


@pytest.fixture(params=[True, False], ids=["streamed", "whole"])
def streamed(request):
    return request.param


@pytest.fixture
def dotenv(tmp_path, monkeypatch):
    """Writes `.env`. What the agent exports from it is taken back after the test."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(Settings.model_config, "env_file", ".env")
    providers = ("ANTHROPIC_", "DEEPSEEK_", "GOOGLE_", "GEMINI_", "OPENAI_")
    clean = {name: value for name, value in os.environ.items() if not name.startswith(providers)}

    def write(**values):
        lines = "".join(f"{name}={value}\r\n" for name, value in values.items())
        (tmp_path / ".env").write_text(lines, "utf-8-sig")

    with patch.dict(os.environ, clean, clear=True):
        yield write
