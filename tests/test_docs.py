import re
from ast import PyCF_ALLOW_TOP_LEVEL_AWAIT

import pytest

from memory import MemoryEngine
from settings import Settings
from tests.scripts import ROOT


def test_every_setting_is_documented():
    page = (ROOT / "docs/reference/settings.md").read_text("utf-8")
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in page] == []


async def test_the_api_example_runs(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "memory://")
    monkeypatch.setenv("EMBEDDINGS", "none")
    turn, block = re.findall(
        r"(?s)```python\n(.*?)```", (ROOT / "docs/guide/how-a-turn-works.md").read_text("utf-8")
    )
    await eval(compile(block, "example", "exec", flags=PyCF_ALLOW_TOP_LEVEL_AWAIT), names := {})
    assert [hit.text for hit in names["hits"]] == ["I keep bees"]

    engine = MemoryEngine()
    await eval(compile(turn, "turn", "exec", flags=PyCF_ALLOW_TOP_LEVEL_AWAIT), {"engine": engine})
    await engine.flush()
    assert [memory.text for memory in await engine.user("ana").list()] == ["I keep bees"]


@pytest.mark.parametrize("name", ["README.md", "README.zh-CN.md"])
def test_a_readmes_first_screen_is_what_happens(name, monkeypatch, capsys):
    monkeypatch.setenv("DATABASE_URL", "memory://")
    monkeypatch.setenv("EMBEDDINGS", "none")
    page = (ROOT / name).read_text("utf-8")
    code = re.search(r"(?s)```python\n(.*?)```", page)[1]
    exec(code, {})
    told, asked = re.findall(r'chat\("(.*?)"', code)
    assert f'- "{told}"' in capsys.readouterr().out

    question, said = re.search(r'you> (.*)\n.*\n- "(.*)"', page).groups()
    exec(code.replace(told, said).replace(asked, question), {})
    assert f'- "{said}"' in capsys.readouterr().out


def test_every_link_to_a_heading_finds_it():
    """A page that is missing is not a fault here, since a fork may have deleted it."""
    broken = []
    for page in [*ROOT.glob("README*.md"), *ROOT.glob("docs/*/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            if anchor and target.exists() and anchor not in anchors(target):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
