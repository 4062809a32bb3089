import pytest


@pytest.fixture(autouse=True)
def environment(tmp_path, monkeypatch):
    """An empty working directory, which gets the default SQLite database, and no embedder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EMBEDDINGS", "none")
