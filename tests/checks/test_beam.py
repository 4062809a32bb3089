"""The BEAM runner, on a tiny chat in the published form. This checks plumbing, never a model."""

import json

import pytest

from errors import BadInput, Unavailable
from evals.quality import main
from settings import Settings
from tests.model_server import model_server

CHAT = [
    {
        "batch_number": number,
        "turns": [
            [
                {"role": "user", "id": 0, "time_anchor": day, "content": f"{said} ->-> 1,1"},
                {"role": "assistant", "id": 1, "content": "Plant borage."},
            ]
        ],
    }
    for number, day, said in [(1, "March-15-2024", "I keep bees."), (2, "May-02-2024", "I row.")]
]
QUESTIONS = {"summarization": [{"question": "What are my hobbies?", "rubric": ["Bees", "Rowing"]}]}


@pytest.fixture
def folder(tmp_path):
    chat = tmp_path / "100K" / "1"
    (chat / "probing_questions").mkdir(parents=True)
    (chat / "chat.json").write_text(json.dumps(CHAT))
    (chat / "probing_questions" / "probing_questions.json").write_text(json.dumps(QUESTIONS))
    return chat.parent


@pytest.mark.parametrize("outage_at", [None, 3, 4, 5, 7])
async def test_a_run_counts_its_calls_first_and_can_be_resumed(folder, capsys, outage_at):
    answered = []

    def respond(request):
        system, last = (request["messages"][place]["content"] for place in (0, -1))
        if len(answered) + 1 == outage_at:
            return 401, "The key has expired"
        answered.append(f"{system}\n{last}")
        if '"gists"' in system:
            return json.dumps({"gists": [{"id": 1, "text": "Borage"}], "overview": ["Hobbyist"]})
        if "quote" in system:
            return json.dumps({"memories": [{"text": last, "quote": last}]})
        return ("No." if "Rowing" in last else "YES") if "criterion" in system else "Bees."

    with model_server(respond) as (server, _):
        settings = Settings(embeddings="none", **{k.lower(): v for k, v in server.items()})
        work = folder.parent / "work"
        await main(settings, [folder], work, dry_run=True)
        assert "About 7 model calls" in capsys.readouterr().out and answered == []
        if outage_at:
            with pytest.raises(Unavailable):
                await main(settings, [folder], work)
            outage_at = None
        await main(settings, [folder], work)

    assert "| all | 1 | 50.0 |" in capsys.readouterr().out and len(answered) == 7
    assert "Hobbyist" in answered[4] and "2024-03-15: I keep bees.\n" in answered[4]


async def test_a_folder_that_is_not_beams_is_named(folder):
    (folder / "1" / "chat.json").write_text("{}")
    with pytest.raises(BadInput, match="1 is not a BEAM chat"):
        await main(Settings(model="m"), [folder])
