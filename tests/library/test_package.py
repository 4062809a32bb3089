"""Build memory/ alone, and run the docs' code in an app whose modules have the template's names."""

import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest

from tests.model_server import model_server
from tests.processes import run_script
from tests.scripts import ROOT

EXAMPLES = sorted((ROOT / "examples/your_app").glob("*.py"))
BLOCKS = re.findall(
    r"(?s)```python\n(.*?)```", (ROOT / "docs/guide/add-it-to-your-app.md").read_text("utf-8")
)
UV = os.environ.get("UV") or shutil.which("uv")
PROBE = """
import sys, recollect
with recollect.BlockingMemory(embeddings="none") as engine:
    engine.user("ana").remember("I keep bees")
with recollect.BlockingMemory(embeddings="none") as engine:
    print(engine.user("ana").recall("My hobby?").text)
assert not {"fastapi", "typer", "uvicorn", "settings", "graph", "memory"} & sys.modules.keys()
"""


def run(*command, cwd, **env):
    env = {**os.environ, "PYTHONPATH": "", "EMBEDDINGS": "none", **env}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def host_in(folder):
    for name in ("settings", "graph", "memory", "errors", "app"):
        (folder / f"{name}.py").write_text(f"raise SystemExit('The app\\'s {name} was imported.')")
    return folder


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    """The app, with the library from a wheel. Its dependencies are those of this test run."""
    folder = host_in(tmp_path_factory.mktemp("host"))
    run(
        sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT / "memory"
    )
    shutil.unpack_archive(next(folder.glob("recollect_memory-*.whl")), folder, "zip")
    return folder


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_is_short_and_remembers(host, example, tmp_path):
    code = example.read_text("utf-8")
    assert len(code.splitlines()) < 40
    with model_server() as (model, requests):
        env = {"EMBEDDINGS": "none", "DATA_DIR": str(tmp_path), "OPENAI_API_KEY": "k", **model}
        script = shutil.copy(example, host / "example.py")
        done = run_script(script, cwd=host, env=os.environ | env)
    assert done.returncode == 0, done.stderr
    asked = next(r for r in requests if "present" in r["messages"][-1]["content"])
    assert "I keep bees" in asked["messages"][0]["content"]


def test_the_pages_code_runs(host, tmp_path):
    lines = [
        "import asyncio, ast",
        "from langchain_openai import ChatOpenAI",
        "model = ChatOpenAI(model='scripted')",
        f"for block in {BLOCKS!r}:",
        "    waiting = eval(compile(block, 'page', 'exec', ast.PyCF_ALLOW_TOP_LEVEL_AWAIT))",
        "    waiting and asyncio.run(waiting)",
    ]
    with model_server() as (model, _):
        env = {"DATA_DIR": tmp_path, "OPENAI_API_KEY": "k", **model}
        shown = run(sys.executable, "-c", "\n".join(lines), cwd=host, **env)
    assert "I keep bees" in shown


def test_the_wheel_is_typed_and_knows_its_version(host):
    check = "import recollect, importlib.metadata as m; print(m.version('recollect-memory'))"
    built, own = run(
        sys.executable, "-c", f"{check}; print(recollect.__version__)", cwd=host
    ).split()
    assert built == own
    assert (host / "recollect/py.typed").exists()


def test_the_librarys_ranges_are_the_ones_that_are_tested():
    def required(file):
        project = tomllib.loads(file.read_text("utf-8"))["project"]
        return set(project["dependencies"]).union(*project["optional-dependencies"].values())

    assert required(ROOT / "memory/pyproject.toml") <= required(ROOT / "pyproject.toml")


@pytest.mark.skipif(not os.environ.get("CI"), reason="It installs packages, so only CI runs it")
def test_it_installs_from_git_with_only_its_own_dependencies(tmp_path):
    python = host_in(tmp_path) / "env/bin/python"
    run(UV, "venv", "env", "--python", sys.executable, cwd=tmp_path)
    source = f"recollect-memory @ git+{ROOT.as_uri()}#subdirectory=memory"
    run(UV, "pip", "install", "--python", python, source, cwd=tmp_path)
    assert "I keep bees" in run(python, "-c", PROBE, cwd=tmp_path)
    assert "fastapi" not in run(UV, "pip", "list", "--python", python, cwd=tmp_path)
