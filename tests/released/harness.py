"""Running the command in this process, and comparing what comes back with what the release gave."""

import io
import json
import shutil
import sys
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import psycopg

from main import main
from tests.databases import fresh

FIXTURES = Path(__file__).parent / "format1"

MEMORY = """id text kind field status importance pinned entities relations source quote speaker
    thread message said_at stored_at valid_from valid_until last_used_at confirmations replaced_by
    replaces held_because events"""
EVENT = "at action by quote thread message was"
TURN = "reply thread_id recalled remembered warnings fields"
THREAD = "id title messages created_at updated_at"
CHECKPOINT = "id at messages summary"
FAILED = "id text error attempts failed at"
IMPORTED = "added skipped users warnings"
TIDIED = "finished_writes failed_writes expired archived embedded pruned_threads warnings"

PLAYBOOKS = """
- name: Refunds
  when: The customer wants their money back
  steps: [Find the order, Check its date]
  phrases: [Sorry about that.]
"""


def cli(*arguments, stdin="", exits=0):
    """Run `recollect`, check its exit code, and return its standard output."""
    out, err, code = io.StringIO(), io.StringIO(), 0
    with (
        patch.object(sys, "argv", ["recollect", *map(str, arguments)]),
        patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()), "utf-8")),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as stop:
            code = stop.code or 0
    assert code == exits, err.getvalue()
    return out.getvalue()


def cli_json(*arguments, **options):
    return json.loads(cli(*arguments, "--json", **options))


@contextmanager
def restored(fixtures, name, tmp_path, monkeypatch):
    """Load the fixture "sqlite", "postgres" or "export". Yields what the release read from it."""
    kind = "postgres" if name == "postgres" else "sqlite"
    with fresh(kind, tmp_path) as database:
        url = database["DATABASE_URL"]
        monkeypatch.setenv("DATABASE_URL", url)
        if name == "sqlite":
            shutil.copy(fixtures / "sqlite.db", url.removeprefix("sqlite:///"))
        elif name == "postgres":
            with psycopg.connect(url) as connection:
                connection.execute((fixtures / "postgres.sql").read_text("utf-8"))
        else:
            cli("memories", "import", fixtures / "export.jsonl")
        yield json.loads((fixtures / f"{kind}.json").read_bytes())


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def texts(memories):
    return [memory["text"] if isinstance(memory, dict) else memory.text for memory in memories]


def said_in(prompt):
    """All that a model was sent, wherever in the prompt it stood."""
    return "\n".join(message.text for message in prompt)


def extracts(text, quote, **details):
    """An extractor's reply that proposes one memory."""
    return {"memories": [{"text": text, "quote": quote, "kind": "fact", **details}]}


def assert_has(value, names):
    """A dict has these keys, or an object these attributes. It may have more."""
    present = value if isinstance(value, dict) else dir(value)
    missing = [name for name in names.split() if name not in present]
    assert not missing, f"{missing} are missing from {value}"


def losses(old, new, path=""):
    """Each value of `old` that `new` has lost or changed. New keys and a later format are fine."""
    if isinstance(old, dict) and isinstance(new, dict):
        found = [f"{path}/{key} is missing" for key in old if key not in new]
        for key in old.keys() & new.keys():
            found += losses(old[key], new[key], f"{path}/{key}")
        return found
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [loss for n in range(len(old)) for loss in losses(old[n], new[n], f"{path}/{n}")]
    same = new >= old if path.endswith("/format") else new == old
    return [] if same else [f"{path} was {old!r}, and is {new!r}"]
