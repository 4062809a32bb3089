"""The real command, in real processes."""

import json
import os
import socket
import subprocess
import sys

import pytest

from tests.databases import fresh
from tests.model_server import model_server
from tests.scripts import ROOT, recollect


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_later_process_knows_what_an_earlier_one_was_told(kind, tmp_path):
    with fresh(kind, tmp_path) as database:
        told = recollect(tmp_path, "I keep [bold]bees", **database)
        asked = recollect(
            tmp_path, stdin="\ufeffWhat do I keep?\r\n\n/new\n/memories\n", **database
        )
    assert "MODEL" in told.stderr and "remembered: I keep [bold]bees" in told.stderr
    assert told.stdout == "Got it.\n"
    assert asked.stdout.count("I keep [bold]bees") == 2


def test_a_users_data_from_import_to_erasure(tmp_path):
    def run(*arguments, **options):
        done = recollect(tmp_path, *arguments, "--user", "张三", **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    run("memories", "import", "-", stdin='{"text": "我养了一只叫豆包的猫"}\n')
    [found] = json.loads(run("memories", "search", "豆包", "--json"))
    run("memories", "edit", found["id"], "我养了一只叫馒头的猫")
    added, edited, was = run("memories", "history", found["id"]).splitlines()
    assert ("豆包" in added, "馒头" in edited, was.strip()) == (
        True,
        True,
        "was: 我养了一只叫豆包的猫",
    )
    run("--thread", "t1", "你好")
    assert "user: 你好" in run("threads", "show", "t1")
    assert len(run("memories", "export", "--threads").splitlines()) == 2
    run("memories", "erase", "--yes")
    assert json.loads(recollect(tmp_path, "--user", "张三", "threads", "--json").stdout) == []


def test_a_dotenv_as_windows_saves_it_and_doctor(tmp_path):
    with model_server() as (server, _):
        lines = [f'{name} = "{value}" ' for name, value in server.items()] + [
            "DATABASE_URL=",
            "# 注释",
        ]
        (tmp_path / ".env").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
        done = recollect(tmp_path, "doctor")
    assert done.returncode == 0, done.stdout
    assert "scripted answers" in done.stdout and "1 proposals" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "settings", "cause"),
    [
        ([""], {}, "empty"),
        (["x" * 100_001], {}, "100,000"),
        (["--user", "u" * 257, "Hi"], {}, "256"),
        (["Hi"], {"WINDOW_TOKENS": "lots"}, "WINDOW_TOKENS"),
        (["Hi"], {"DATABASE_URL": "oracle://me:s3cr3t@db"}, "DATABASE_URL"),
        (["Hi"], {"DATABASE_URL": "postgresql://me:s3cr3t@127.0.0.1:PORT/db"}, "DATABASE_URL"),
        (["Hi"], {"DATABASE_URL": "postgresql://me:s3cr3t%zz@127.0.0.1:PORT/db"}, "DATABASE_URL"),
        (["memories", "erase"], {}, "--yes"),
        (["memories", "import", "missing.jsonl"], {}, "missing.jsonl"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_gets_one_line(tmp_path, arguments, settings, cause):
    with socket.socket() as closed:  # ours, and not listening
        closed.bind(("127.0.0.1", 0))
        port = str(closed.getsockname()[1])
        done = recollect(
            tmp_path, *arguments, **{k: v.replace("PORT", port) for k, v in settings.items()}
        )
    [line] = done.stderr.splitlines()
    assert done.returncode and cause in line and "s3cr3t" not in line and not done.stdout


def test_a_new_interpreter_reads_and_writes_utf8_whatever_its_pipes_are_set_to(tmp_path):
    """The other tests fork from a process that has done the imports."""
    done = subprocess.run(
        [sys.executable, ROOT / "main.py"],
        cwd=tmp_path,
        env={**os.environ, "EMBEDDINGS": "none", "PYTHONIOENCODING": "cp1252"},
        input="我养了一只猫\n/memories\n",
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    assert "我养了一只猫" in done.stdout


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", ROOT / "main.py", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"langgraph", "langchain_core", "numpy", "pydantic", "fastapi"}


def test_a_mistyped_command_is_not_sent_as_a_message(tmp_path):
    done = recollect(tmp_path, "memoreis")
    assert done.returncode == 2
    assert "No such command" in done.stderr
