"""The docs' code runs, and their links lead somewhere.

tests/test_fork_guide.py and tests/library run the guide's other two pages.
"""

import os
import re
import shlex
import socket
import subprocess
import sys
from ast import PyCF_ALLOW_TOP_LEVEL_AWAIT
from pathlib import Path

import pytest

from memory import open_memory
from settings import Settings
from tests.databases import fresh, sql
from tests.processes import run_script
from tests.scripts import ROOT

PAGES = [*ROOT.glob("README*.md"), *ROOT.glob("docs/**/*.md")]


def test_every_setting_is_documented():
    page = (ROOT / "docs/reference/settings.md").read_text("utf-8")
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in page] == []


def blocks(page, language):
    text = (ROOT / "docs/guide" / page).read_text("utf-8")
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


@pytest.fixture(autouse=True)
def empty_database(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)  # which has no .env, and where SQLite's folder is made
    monkeypatch.setenv("EMBEDDINGS", "none")


def recollect(*arguments, stdin=""):
    done = run_script(ROOT / "main.py", *arguments, cwd=Path.cwd(), env={**os.environ}, stdin=stdin)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_the_first_chat_is_what_happens():
    [chat] = blocks("first-chat.md", "text")
    shown = recollect("chat", stdin="\n".join(re.findall(r"(?m)^you> (.*)", chat)))
    for line in re.sub(r"(?m)^you> .*\n| \([\d-]+\)$", "", chat).splitlines():
        assert line in shown

    [commands] = blocks("first-chat.md", "sh")
    listed, _, recalled, *_ = [
        recollect(*shlex.split(line, comments=True)[1:]) for line in commands.splitlines()
    ]
    assert "Porto" in listed and "allergic to nuts" in recalled
    assert "Porto" not in recollect("memories", "list")


def test_the_first_program_runs(capsys):
    [program] = blocks("first-chat.md", "python")
    exec(program, {})
    shown = capsys.readouterr().out
    assert '- "I keep bees"' in shown and "fact I keep bees" in shown


async def test_the_three_steps_of_a_turn_make_a_memory():
    [steps] = blocks("how-a-turn-works.md", "python")
    await eval(compile(steps, "steps", "exec", flags=PyCF_ALLOW_TOP_LEVEL_AWAIT), {})
    async with open_memory() as engine:
        [memory] = await engine.user("ana").list()
        assert "moved to Porto" in memory.text
        assert len(await engine.user("ana").threads.transcript("saturday")) == 2


def test_the_production_server_answers_a_signed_in_user(tmp_path):
    [commands] = blocks("going-to-production.md", "sh")
    with socket.create_server(("127.0.0.1", 0)) as free:
        commands = commands.replace("8000", str(free.getsockname()[1]))
    command = tmp_path / "recollect"
    command.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{ROOT}/main.py" "$@"\n')
    command.chmod(0o700)
    env = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    with fresh("postgres", tmp_path) as given:
        commands = commands.replace("postgresql://USER:PASSWORD@HOST/DB", '"$TEST_DATABASE"')
        script = f"trap 'kill $!; wait' EXIT\n{commands}"
        env["TEST_DATABASE"] = given["DATABASE_URL"]
        done = subprocess.run(["sh", "-ec", script], env=env, capture_output=True, text=True)
        assert '"action":"added"' in done.stdout, done.stdout + done.stderr
        assert sql(given["DATABASE_URL"], "SELECT key FROM store")


@pytest.mark.parametrize("name", ["README.md", "README.zh-CN.md"])
def test_a_readmes_first_screen_is_what_happens(name, monkeypatch, capsys):
    monkeypatch.setenv("DATABASE_URL", "memory://")
    page = (ROOT / name).read_text("utf-8")
    code = re.search(r"(?s)```python\n(.*?)```", page)[1]
    exec(code, {})
    told, asked = re.findall(r'chat\("(.*?)"', code)
    assert f'- "{told}"' in capsys.readouterr().out

    question, said = re.search(r'you> (.*)\n.*\n- "(.*)"', page).groups()
    exec(code.replace(told, said).replace(asked, question), {})
    assert f'- "{said}"' in capsys.readouterr().out


def test_every_link_finds_its_page_and_heading():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


@pytest.mark.parametrize("name", ["README.md", "README.zh-CN.md"])
def test_a_readme_lists_every_page(name):
    listed = {ROOT / path for path in re.findall(r"\]\((docs/[^)#]*\.md)\)", prose(ROOT / name))}
    assert listed == set(ROOT.glob("docs/**/*.md"))


def test_the_docs_stay_short():
    """To add to the docs, cut as much elsewhere. Words are counted as `wc -w` counts them."""
    assert sum(len(page.read_text("utf-8").split()) for page in PAGES) <= 22_000


def prose(page):
    """The page without its code blocks, in which a comment would look like a heading."""
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
