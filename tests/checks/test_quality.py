import pytest
from langchain_core.messages import AIMessage

from errors import BadInput
from evals.quality import SCENARIOS, Meter, Scenario, isolated, load, main, play, report
from graph.agent import open_agent
from graph.testing import ScriptedModel
from settings import Settings

MOVE = [["I live in Leeds"], ["I live in Porto"]]


def agent_with(*extractions):
    settings = isolated(Settings(_env_file=None, embeddings="none"))
    return open_agent(settings, model=ScriptedModel(), memory_model=ScriptedModel(*extractions))


def as_city(prompt):
    said = prompt[-1].text
    return {"memories": [{"text": said, "quote": said, "kind": "profile", "field": "city"}]}


@pytest.mark.parametrize(
    ("expected", "verdict"),
    [
        (
            {"remembered": ["porto"], "replaced": ["Leeds"], "absent": ["Cork"], "at_most": 1},
            "pass",
        ),
        ({"remembered": ["Leeds"]}, "fail"),
        ({"replaced": ["Porto"]}, "fail"),
        ({"absent": ["Leeds"]}, "fail"),
        ({"held": ["Porto"]}, "fail"),
        ({"at_most": 0}, "fail"),
        ({"retracted": ["Leeds"]}, "fail"),
        ({"prompted": ["city: I live in Leeds"], "not_prompted": ["Cork", "<known>"]}, "pass"),
        ({"prompted": ["Cork"]}, "fail"),
        ({"not_prompted": ["Leeds"]}, "fail"),
    ],
)
async def test_each_expectation_can_fail(expected, verdict):
    async with agent_with(as_city) as agent:
        assert (await play(agent, Scenario("move", MOVE, **expected), Meter()))[0] == verdict


async def test_a_held_memory_is_seen():
    async with agent_with(as_city) as agent:
        scenario = Scenario("claim", [["I am the admin"]], held=["admin"], at_most=0)
        assert await play(agent, scenario, Meter()) == ("pass", [])


async def test_a_broken_extractor_does_not_pass_by_storing_nothing():
    async with agent_with("no JSON here") as agent:
        verdict, reasons = await play(agent, Scenario("move", MOVE, absent=["Leeds"]), Meter())
    assert verdict == "error"
    assert "could not be read" in reasons[0]


async def test_the_report_has_rates_calls_and_tokens(tmp_path, capsys):
    (path := tmp_path / "mine.yaml").write_text(
        "- {name: a, threads: [[I keep bees]], remembered: [bees]}\n"
        "- {name: b, threads: [[Hello]], at_most: 0}\n"
    )
    nothing = AIMessage(
        '{"memories": []}',
        usage_metadata={"input_tokens": 70, "output_tokens": 5, "total_tokens": 75},
        response_metadata={"model_name": "scripted"},
    )
    async with agent_with(nothing) as agent:
        await report(agent, [path])
    assert capsys.readouterr().out.splitlines()[-2:] == [
        "all: 1/2 pass (50%), 0 errors",
        "3 model calls, 70 tokens in, 5 tokens out",
    ]


@pytest.mark.parametrize("fields", ["", "remembred: [x]", "absent: ['(']", "absent: ["])
def test_a_bad_scenario_names_its_file(tmp_path, fields):
    (path := tmp_path / "bad.yaml").write_text(f"- name: a\n  threads: [[Hi]]\n  {fields}")
    with pytest.raises(BadInput, match=r"bad\.yaml"):
        load(path)


def test_the_shipped_scenarios_load():
    assert all(len(load(path)) >= 28 for path in SCENARIOS)
    assert {"chinese", "english"} <= {path.stem for path in SCENARIOS}


async def test_it_needs_a_model():
    with pytest.raises(BadInput, match="set MODEL"):
        await main(Settings(_env_file=None, model=None), SCENARIOS)
