"""Input that is past a limit is refused by every reader, before it is parsed or stored."""

import io
import json
import shutil
import subprocess
import sys
from zipfile import ZIP_BZIP2, ZIP_LZMA

import pytest

from errors import BadInput
from memory.importing.json_stream import JsonStream
from tests.importing.files import bring, zipped
from tests.scripts import ROOT
from tests.web.serving import environment, open_site

PAST_A_LIMIT = {
    "[" * 20_000: "limit of 64 levels",
    '{"a":' * 70 + "1" + "}" * 70: "limit of 64 levels",
    "9" * 5000: "limit of 100 digits",
    "0." + "9" * 200: "limit of 100 digits",
}
SHAPES = [
    '{"text": "a", "x": %s}',
    '[{"text": "a", "x": %s}]',
    '{\n"text": "a", "x": %s}',
    '{"results": [{"memory": "a", "x": %s}]}',
    '{"x": %s, "results": []}',
]


@pytest.mark.parametrize("value", PAST_A_LIMIT, ids=lambda value: value[:5])
async def test_every_json_reader_names_the_limit(value):
    files = [(shape % value).encode() for shape in SHAPES]
    requests = [("import", body) for body in (*files, zipped({"a.json": files[1]}))]
    requests += [("memories", files[0]), ("../v1/chat/completions", files[0])]
    async with open_site() as site, site.client("ana") as ana:
        for route, body in requests:
            reply = await ana.post(
                route, content=body, headers={"content-type": "application/json"}
            )
            assert (reply.status_code, PAST_A_LIMIT[value] in reply.text) == (400, True), body[:30]
        assert await site.agent.engine.users() == []


@pytest.mark.parametrize(("begins", "value"), [('[{"text": "a", "x": [', "[],"), ("text", ",,")])
async def test_a_row_of_countless_values_is_refused(start, begins, value):
    with pytest.raises(BadInput, match="limit of 1,000,000 values"):
        await bring(await start(), begins + value * 510_000)


async def test_brackets_and_digits_in_text_are_only_text(start):
    text = '\\"' + "[" * 100 + " \\ " + "1.2" * 100 + "\\"
    for content in ([{"text": text, "note": text}], f'text\n"{"[" * 100}"'):
        assert (await bring(await start(), content)).added == 1


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ("[" * 2000, "limit is 64"),
        (f"- &a [{'x' * 2000}]\n- &b [{'*a,' * 30}]\n- [{'*b,' * 30}]", "Aliases repeat"),
    ],
    ids=["nesting", "aliases"],
)
async def test_playbooks_have_limits_too(start, document, cause):
    with pytest.raises(BadInput, match=cause):
        await (await start()).engine.playbooks.load(document)


@pytest.mark.parametrize("compression", [ZIP_BZIP2, ZIP_LZMA])
@pytest.mark.parametrize("at", [50, -6], ids=["data", "directory offset"])
async def test_a_damaged_zip_is_refused(start, compression, at):
    content = zipped({"a.json": [{"text": f"Note {n}"} for n in range(99)]}, compression)
    with pytest.raises(BadInput, match="zip cannot be read"):
        await bring(await start(), content[:at] + b"\xff" * 4 + content[at + 4 :])


class Trickle(io.StringIO):
    def read(self, size):
        return super().read(3)


def test_a_list_is_read_the_same_wherever_the_buffer_ends():
    values = [-1.5e-300, 10**30, {"a": [None, True, {}], "b\\": '"🐝' * 9}, [], float("-inf")]
    for spaces in range(3):
        document = " " * spaces + json.dumps(values)
        assert list(JsonStream(Trickle(document)).items()) == values


WITHOUT_IMPORTERS = """
import asyncio, memory
from tests.web.serving import open_site, say, texts

async def main():
    async with open_site() as site, site.client("ana") as ana:
        await say(ana, "I keep bees")
        assert await texts(ana) == ["I keep bees"]
        reply = await ana.post("import", content=(await ana.get("export")).content)
        print(memory.__file__, reply.status_code, reply.text)

asyncio.run(main())
"""


def test_a_fork_can_delete_the_importers(tmp_path):
    shutil.copytree(
        ROOT / "memory", tmp_path / "memory", ignore=shutil.ignore_patterns("importing")
    )
    command = [sys.executable, "-c", f"import app.cli.commands\n{WITHOUT_IMPORTERS}"]
    env = environment(PYTHONPATH=str(ROOT))
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert f"{tmp_path}/memory/__init__.py 503" in done.stdout, done.stderr
    assert "memory/importing/ was removed" in done.stdout
