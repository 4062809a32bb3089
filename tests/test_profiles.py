import operator
import sys
import typing
from typing import Annotated, NotRequired

import pytest
from langchain_core.tools import InjectedToolArg, tool
from typing_extensions import TypedDict

from errors import BadInput
from graph.agent import open_agent
from graph.profile import Profile, load_profile
from graph.testing import ScriptedModel, calls_tool
from memory.kinds.builtin import KINDS
from memory.kinds.kind import Kind
from nodes.tools import Run

PLANT = Kind("plant", "What grows in the user's garden.")


class Garden(TypedDict, total=False):
    soil: str
    beds: NotRequired[Annotated[list[str], operator.add]]


@tool
async def soil(runtime: Run) -> str:
    """The garden's soil."""
    return runtime.state.get("soil", "unknown")


PROFILE = Profile("You are a gardener.", tools=[soil], kinds=(*KINDS, PLANT), state=Garden)


async def test_the_setting_chooses_the_persona_tools_and_kinds(settings):
    model = ScriptedModel()
    extractor = ScriptedModel({"memories": [{"text": "Figs", "quote": "figs", "kind": "plant"}]})
    settings = settings.model_copy(update={"profile": __name__})
    async with open_agent(settings, model=model, memory_model=extractor) as agent:
        await agent.chat("I grow figs", user_id="ana")
        assert [memory.kind for memory in await agent.memory("ana").list()] == ["plant"]
    assert model.prompts[0][0].text.startswith("You are a gardener.")
    assert [offered["function"]["name"] for offered in model.options[0]["tools"]] == ["soil"]
    assert PLANT.description in extractor.prompts[0][0].text


async def test_a_field_given_once_reaches_the_prompt_and_tools_of_that_thread_alone(settings):
    model = ScriptedModel(lambda p: calls_tool("soil") if p[-1].type == "human" else p[-1].text)
    async with open_agent(settings, model=model, profile=PROFILE) as agent:
        await agent.chat("Hi", user_id="ana", thread_id="t", fields={"soil": "clay", "beds": ["a"]})
        turn = await agent.chat("Hi", user_id="ana", thread_id="t", fields={"beds": ["b"]})
        assert (turn.reply, turn.fields) == ("clay", {"soil": "clay", "beds": ["a", "b"]})
        assert '"soil": "clay"' in model.prompts[-1][0].text
        assert (await agent.chat("Hi", user_id="ana", thread_id="other")).reply == "unknown"
        assert (await agent.chat("Hi", user_id="bo", thread_id="t")).reply == "unknown"


@pytest.mark.parametrize(
    ("fields", "why"), [({"summary": "x"}, "It has: soil, beds"), ({"soil": 3}, "field 'soil'")]
)
async def test_a_bad_field_is_refused(settings, fields, why):
    async with open_agent(settings, profile=PROFILE) as agent:
        with pytest.raises(BadInput, match=why):
            await agent.chat("Hi", user_id="ana", fields=fields)


async def test_studios_input_form_has_the_fields(settings):
    async with open_agent(settings, profile=PROFILE) as agent:
        schema = agent.graph.get_input_jsonschema()
    assert schema["properties"].keys() == {"messages", "soil", "beds"}


def test_reducers_are_found():
    assert PROFILE.fields == {"soil": None, "beds": operator.add}


@tool
async def balance(user_id: Annotated[str, InjectedToolArg]) -> str:
    """A model could fill this parameter in."""
    return user_id


@pytest.mark.parametrize(
    ("parts", "why"),
    [
        ({"state": TypedDict("Clash", {"summary": str})}, "'summary' is the graph's own"),
        ({"state": typing.TypedDict("Plain", {"soil": str})}, "typing_extensions"),
        ({"tools": [soil, soil]}, "Two tools are named 'soil'"),
        ({"tools": [print]}, "'print' is not a tool"),
        ({"tools": [balance]}, "in place of `user_id`"),
        ({"kinds": [PLANT]}, "must include 'fact'"),
    ],
)
def test_a_mistake_in_a_profile_is_named_at_once(parts, why):
    with pytest.raises(BadInput, match=why):
        Profile("", **parts)


@pytest.mark.parametrize(
    ("module", "why"), [("no.such", "No module named 'no'"), ("errors", "must define PROFILE")]
)
def test_a_bad_setting_is_named(module, why):
    with pytest.raises(BadInput, match=f"Bad setting PROFILE: .*{why}"):
        load_profile(module)


def test_a_module_in_the_working_directory_is_found(tmp_path, monkeypatch):
    source = "from graph.profile import Profile\nPROFILE = Profile('Nearby')"
    (tmp_path / "nearby_profile.py").write_text(source)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    assert load_profile("nearby_profile").persona == "Nearby"


async def test_playbooks_fill_an_empty_database_and_undo_no_edit(settings, tmp_path):
    path = tmp_path / "playbooks.yaml"
    with pytest.raises(BadInput, match="does not exist"):
        Profile("", playbooks=path)
    path.write_text("- {name: Frost, steps: [Cover the beds]}")
    profile = Profile("", playbooks=path)
    async with open_agent(settings, profile=profile) as agent:
        assert "Cover the beds" in (await agent.playbooks.all())[0].text
        await agent.playbooks.load("- {name: Frost, steps: [Light a fire]}")
        await profile.seed(agent.playbooks)
        assert "Light a fire" in (await agent.playbooks.all())[0].text
