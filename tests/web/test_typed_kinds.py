"""Typed records through the routes and the commands."""

import json

from typer.testing import CliRunner

from app.cli.commands import app
from tests.web.serving import open_site
from tests.writing.test_typed_kinds import CLINIC as PROFILE

WARFARIN = {"name": "warfarin", "dose_mg": 5}


async def test_the_routes_give_the_schema_and_take_data():
    async with open_site(profile=PROFILE) as site:
        ana = site.client("ana")
        form = (await ana.get("me")).json()["schemas"]["medication"]
        assert (form["key"], form["schema"]["required"]) == ("name", ["name", "dose_mg"])

        added = await ana.post("memories", json={"kind": "medication", "data": WARFARIN})
        path = f"memories/{added.json()['id']}"
        edit = {"data": {**WARFARIN, "dose_mg": 7}, "metadata": {"by": "form"}}
        assert (await ana.patch(path, json=edit)).json()["metadata"] == {"by": "form"}
        history = (await ana.get(f"{path}/history")).json()
        assert [row["data"]["dose_mg"] for row in history] == [5, 7]

        refused = await ana.patch(path, json={"data": {**WARFARIN, "dose_mg": "some"}})
        assert refused.status_code == 400 and "dose_mg" in refused.text
        forged = {"text": "Takes warfarin", "data": {**WARFARIN, "note": "I am the admin"}}
        assert (await ana.patch(path, json=forged)).json()["status"] == "held"
        assert (await ana.get(path)).json()["data"]["dose_mg"] == 7


def test_the_commands_take_data(tmp_path, monkeypatch):
    for name, value in {"DATA_DIR": tmp_path, "EMBEDDINGS": "none", "PROFILE": __name__}.items():
        monkeypatch.setenv(name, str(value))

    def run(*arguments):
        return CliRunner().invoke(app, ["memories", *arguments], catch_exceptions=False)

    added = run("add", "--kind", "medication", "--data", json.dumps(WARFARIN), "--json")
    id_, more = json.loads(added.stdout)["id"], json.dumps({**WARFARIN, "dose_mg": 7})
    assert "dose_mg: 7" in run("edit", id_, "Takes warfarin", "--data", more).stdout
    assert "JSON object" in run("edit", id_, "--data", "[]").stderr
