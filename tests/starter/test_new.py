"""Make projects from the last commit, install them and use them. `.ci/run` runs this folder."""

import os
import signal
import socket
import subprocess
import tomllib
from contextlib import contextmanager, suppress

import httpx
import pytest

from tests.scripts import ROOT
from tests.test_fork_guide import BLOCKS, follow
from tests.waiting import wait_for_server

# A project must find nothing of this checkout, nor of a `make` that started these tests.
_HIDDEN = {"PYTHONPATH", "VIRTUAL_ENV", "MAKEFLAGS", "MAKELEVEL", "ARGS"}
ENV = {name: value for name, value in os.environ.items() if name not in _HIDDEN}
ENV |= {"EMBEDDINGS": "none"}
for _role in "AUTHOR", "COMMITTER":
    ENV |= {f"GIT_{_role}_NAME": "Test", f"GIT_{_role}_EMAIL": "test@example.com"}


def run(folder, *command, fails=False):
    done = subprocess.run(
        command, cwd=folder, env=ENV, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    output = done.stdout + done.stderr
    assert bool(done.returncode) == fails, output
    return output


def commit(folder):
    run(folder, "git", "init")
    run(folder, "git", "add", "-A")
    run(folder, "git", "commit", "-m", "Change")
    return run(folder, "git", "rev-parse", "HEAD").strip()


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), "utf-8")


def append(path, line):
    path.write_text(f"{path.read_text('utf-8')}\n\n{line}\n", "utf-8")


def engine_of(project):
    required = tomllib.loads((project / "pyproject.toml").read_text("utf-8"))["project"]
    return [line for line in required["dependencies"] if line.startswith("recollect-memory")]


@contextmanager
def serving(project, target, ready):
    """Run `make TARGET`, and yield a client once the path `ready` answers."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["make", target, f"ARGS=--port {port}" + " --no-browser" * (target == "studio")]
    server = subprocess.Popen(command, cwd=project, env=ENV, start_new_session=True)
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as client:
            wait_for_server(server, lambda: client.get(ready).is_success, 180)
            yield client
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@pytest.fixture
def source(tmp_path):
    run(tmp_path, "git", "clone", ROOT, "the source")
    return tmp_path / "the source"


def test_the_smallest_project_works(source):
    head = run(source, "git", "rev-parse", "HEAD").strip()
    append(source / "main.py", "raise SystemExit('uncommitted')")
    assert "Uncommitted changes are left out" in run(source, "make", "new", "TO=../Care Line")
    project = source.parent / "Care Line"
    pin = f"recollect-memory @ git+{source.as_uri()}@{head}#subdirectory=memory"
    assert engine_of(project) == [pin]
    assert not [path for path in project.rglob("*") if path.is_symlink()]
    assert sum(path.read_bytes().count(b"\n") for path in project.rglob("*.py")) < 4200

    assert "remembered: I keep bees" in run(project, "make", "run", "ARGS='I keep bees'")
    assert '"I keep bees"' in run(project, "make", "run", "ARGS='What do I keep?'")
    usage = run(project, "make", "run", "ARGS=--help")
    assert "Usage: care-line" in usage and "recollect" not in usage.lower()
    hint = "import errors, recollect.errors as e; print(e.command('tidy'))"
    assert run(project, ".venv/bin/python", "-c", hint) == "`care-line tidy`\n"
    run(project, "make", "lint")

    with serving(project, "studio", "/ok") as studio:
        given = {"messages": [{"role": "user", "content": "I own a kayak"}]}
        state = studio.post("/runs/wait", json={"assistant_id": "agent", "input": given}).json()
        assert state["messages"][-1]["content"].startswith("Got it.")


def test_the_guide_leads_from_a_clone_to_an_updated_agent(source):
    project, shown = source.parent / "coach", ""
    for language, block in BLOCKS:
        if "make update" in block:
            append(source / "nodes/respond.py", "FIXED = True")
            commit(source)
        if language == "sh":
            shown += run(project if project.exists() else source, "sh", "-ec", block)
        follow(language, block, project)
    assert "remembered: I run on Sundays" in shown and "test_coach.py" in shown
    assert "FIXED" in (project / "nodes/respond.py").read_text("utf-8")
    assert "test_season.py" in run(project, "make", "test")


def test_an_update_brings_fixes_and_parts_and_keeps_local_edits(source):
    project = source.parent / "careline"
    run(source, "make", "new", f"TO={project}")
    commit(project)
    edit(project / "nodes/respond.py", '"""', '"""Ours. ')
    edit(project / "pyproject.toml", 'version = "0.1.0"', 'version = "1.0.0"')
    append(project / "memory/kinds/builtin.py", "OURS = True")
    commit(project)
    append(source / "nodes/respond.py", "FIXED = True")
    append(source / "memory/errors.py", "FIXED = True")
    head = commit(source)

    run(project, "make", "update", "WITH=cli server shop")
    assert head in engine_of(project)[0]
    assert 'version = "1.0.0"' in (project / "pyproject.toml").read_text("utf-8")
    (project / "tests/test_update.py").write_text(
        "from memory import errors\n"
        "from memory.kinds import builtin\n"
        "from nodes import respond\n\n\n"
        "def test_both_sides_are_there():\n"
        "    assert respond.FIXED and errors.FIXED\n"
        '    assert respond.__doc__.startswith("Ours.") and builtin.OURS\n'
    )
    assert "test_update.py" in run(project, "make", "test")
    run(project, "make", "lint")
    assert "playbooks" in run(project, "make", "run", "ARGS=--help")


def test_the_largest_project_works_from_a_git_url(source):
    project = source.parent / "all"
    parts = "WITH=cli server mcp shop engine"
    run(source, "make", "new", f"TO={project}", f"FROM={source.as_uri()}", "NAME=careline", parts)
    assert engine_of(project) == []
    run(project, "make", "test")
    run(project, "make", "lint")
    with serving(project, "studio", "/ok") as studio:
        page = studio.get("/careline/").text
        assert "<title>Careline</title>" in page and "Recollect" not in page
        assert studio.get("/careline/v1/models").json()["data"][0]["id"] == "careline"


def test_the_engine_is_pinned_to_a_git_url_or_else_follows_a_folder(source):
    head = run(source, "git", "rev-parse", "HEAD").strip()
    run(source, "make", "new", "TO=../url", f"FROM={source.as_uri()}")
    assert f" git+{source.as_uri()}@{head}#" in engine_of(source.parent / "url")[0]

    append(source / "main.py", "# uncommitted")
    run(source, "make", "new", "TO=../draft", "REF=HEAD")
    assert "# uncommitted" in (source.parent / "draft/main.py").read_text("utf-8")
    assert engine_of(source.parent / "draft") == [f"recollect-memory @ {source.as_uri()}/memory"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Say where"),
        (["TO=docs"], "docs is not empty"),
        (["TO=../new", "WITH=sever"], "sever"),
        (["TO=../new", "NAME=Care Line"], "lower-case"),
    ],
)
def test_a_bad_request_names_its_cause_and_writes_nothing(source, arguments, cause):
    output = run(source, "make", "new", *arguments, fails=True)
    assert cause in output and "Traceback" not in output
    assert list(source.parent.iterdir()) == [source]
    assert run(source, "git", "status", "--porcelain") == ""
