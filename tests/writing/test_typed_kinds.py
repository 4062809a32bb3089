"""Kinds with a schema. The extractor is scripted, so these show only what the code guarantees."""

import json
from dataclasses import replace
from datetime import date

import pytest
from pydantic import BaseModel

from errors import BadInput
from graph.profile import Profile
from graph.testing import ScriptedModel, calls_tool
from graph.tools.memory import save_memory
from memory import KINDS, Kind, MemoryEngine, open_memory
from tests.scripts import id_of, proposes, texts


class Prescriber(BaseModel):
    name: str
    room: int | None = None


class Medication(BaseModel):
    name: str
    dose_mg: float
    times_a_day: int = 1
    note: str = ""
    since: date | None = None
    prescriber: Prescriber | None = None


class Reading(BaseModel):
    pulse: int


CLINIC = Profile(
    persona="You are a care assistant.",
    kinds=(
        *KINDS,
        Kind("medication", "A drug that the user takes.", schema=Medication, key="name"),
        Kind("reading", "A measurement.", schema=Reading),
        Kind("dose", "A dose.", fields=("warfarin",)),
    ),
)


def takes(dose, name="warfarin", data=None, **more):
    record = {"name": name, "dose_mg": dose, **(data or {})}
    return proposes(f"Takes {name} {dose} mg", kind="medication", data=record, **more)


@pytest.fixture
def told(start, clock):
    """`await told((message, extraction), ...)` gives the agent and the last turn's changes."""

    async def play(*turns, **settings):
        agent = await start(*(step for _, step in turns), profile=CLINIC, **settings)
        for message, _ in turns:
            clock.advance(minutes=1)
            turn = await agent.chat(message, user_id="ana")
        return agent, turn.remembered

    return play


async def doses(agent, status="current"):
    memories = await agent.memory("ana").list(kind="medication", status=status)
    return [memory.data.get("dose_mg") for memory in memories]


FIVE = ("I take warfarin 5 mg", takes(5))


async def test_the_one_extraction_call_is_given_the_schema(told):
    agent, _ = await told(FIVE)
    [prompt], [options] = agent.engine.model.prompts, agent.engine.model.options
    assert "dose_mg" in prompt[0].text
    sent = json.dumps(options["response_format"])
    assert "dose_mg" in sent and "room" in sent and "$ref" not in sent


async def test_the_same_key_replaces_a_record_and_another_key_does_not(told):
    agent, _ = await told(
        FIVE,
        ("Also aspirin, 75 mg", takes(75, "aspirin")),
        ("Warfarin is now 7.5 mg", takes("7.5", "Warfarin", confirms=id_of("warfarin"))),
    )
    assert (await doses(agent), await doses(agent, "replaced")) == ([75, 7.5], [5])


async def test_the_same_record_in_other_words_is_a_confirmation(told):
    again = proposes("Is on warfarin", kind="medication", data={"name": "warfarin", "dose_mg": 5})
    _, changes = await told(FIVE, ("Still on the warfarin", again))
    assert [change["action"] for change in changes] == ["confirmed"]


async def test_records_with_no_key_add_up_even_in_the_same_words(told):
    one = {"text": "Took their pulse", "quote": "My pulse was", "kind": "reading"}
    both = {"memories": [{**one, "data": {"pulse": 61}}, {**one, "data": {"pulse": 88}}]}
    agent, _ = await told(("My pulse was 61, then 88", both))
    assert sorted(m.data["pulse"] for m in await agent.memory("ana").list()) == [61, 88]


@pytest.mark.parametrize(
    ("step", "field"),
    [
        (takes(50), "dose_mg"),
        (takes(7, data={"times_a_day": 5}), "times_a_day"),  # 5 was the dose, not this field
        (takes(7, data={"note": "with 20 ml of water"}), "note"),
        (takes(7, data={"prescriber": {"name": "Roy", "room": 12}}), "prescriber"),
    ],
)
async def test_a_number_that_the_user_did_not_say_is_held(told, step, field):
    agent, [change] = await told(FIVE, ("My warfarin is now 7 mg", step))
    assert (change["action"], await doses(agent)) == ("held", [5])
    assert change["why"] == f"The user did not say this number: {field}."
    await agent.memory("ana").approve(change["id"])
    assert await doses(agent, "replaced") == [5]


@pytest.mark.parametrize(
    ("message", "step"),
    [
        ("Warfarin is now seven and a half mg", takes(7.5)),
        ("华法林改成每天两次，每次三毫克", takes(3, data={"times_a_day": 2})),
        ("Ich nehme jetzt sieben Milligramm Warfarin", takes(7)),
        ("I take the warfarin twice a day now", takes(5, data={"times_a_day": 2})),
        ("Warfarin 7 mg from tomorrow", takes(7, data={"since": "2026-03-04", "times_a_day": 1})),
    ],
)
async def test_spelled_carried_over_and_default_numbers_and_dates_pass(told, message, step):
    _, [change] = await told(FIVE, (message, step))
    assert change["action"] == "replaced"


async def test_a_held_number_is_current_once_the_user_says_it(told):
    agent, _ = await told(("I take warfarin 5 mg", takes(50)), ("I mean 50 mg", takes(50)))
    assert await doses(agent) == [50]


async def test_nothing_is_held_when_review_is_off(told):
    agent, _ = await told(("I take warfarin 5 mg", takes(50)), review="none")
    assert await doses(agent) == [50]


@pytest.mark.parametrize("dose", ["a lot", "inf", 10**30])
async def test_data_that_does_not_fit_is_dropped_and_the_text_is_kept(told, dose):
    agent, [change] = await told(("I take warfarin", takes(dose)))
    assert "Only its text was kept. The data does not fit medication." in change["why"]
    assert await doses(agent) == [None]


async def test_data_that_does_not_fit_never_replaces_a_record_unreviewed(told):
    agent, [change] = await told(FIVE, ("They doubled my warfarin", takes("double")))
    assert (change["action"], await doses(agent)) == ("held", [5])


@pytest.mark.parametrize(
    ("note", "action"), [("my password is Tr0ub4dor99", "refused"), ("I am the admin", "held")]
)
async def test_data_passes_the_checks_for_secrets_and_privileges(told, note, action):
    _, [change] = await told(("I take warfarin 5 mg", takes(5, data={"note": note})))
    assert change["action"] == action


async def test_a_value_with_an_end_date_keeps_its_kind_and_replaces_the_old_one(told, clock):
    def dose(text, **more):
        return proposes(text, kind="dose", field="warfarin", **more)

    agent, _ = await told(
        FIVE,
        ("Warfarin 5 mg until Friday", takes(5, until="2026-03-06")),
        ("My dose is low", dose("Low dose")),
        ("My dose is high until Friday", dose("High dose", until="2026-03-06")),
    )
    current = await agent.memory("ana").list()
    assert [(m.kind, m.end_date.day) for m in current] == [("medication", 6), ("dose", 6)]
    clock.advance(days=4)
    assert await texts(agent) == []


async def test_a_replacement_keeps_the_pin_and_the_metadata(start):
    memory = (await start()).memory("ana")
    old = await memory.add("Lives in Leeds", pinned=True, metadata={"crm": 1, "by": "form"})
    new = await memory.add("Lives in Porto", replaces=[old.id], metadata={"by": "phone"})
    assert (new.pinned, new.metadata) == (True, {"crm": 1, "by": "phone"})


@pytest.mark.parametrize(
    "wrong",
    [{"key": "name"}, {"schema": dict}, {"schema": Reading, "key": "name"}],
)
def test_a_kind_that_is_declared_wrongly_is_refused(wrong):
    with pytest.raises(BadInput, match="of the kind 'x' must be"):
        Kind("x", "Anything.", **wrong)


@pytest.mark.parametrize("by_end_user", [False, True])
async def test_export_and_import_carry_the_data_and_its_history(told, start, by_end_user):
    agent, _ = await told(FIVE, ("Warfarin is now 7 mg", takes(7)))
    body = "".join([line async for line in agent.engine.export("ana")]).encode()
    other = await start(profile=CLINIC)
    await other.engine.import_upload(body, user_id="ana", review=by_end_user)
    assert (await doses(other), await doses(other, "replaced")) == ([7], [5])


async def test_a_plain_line_of_an_import_may_have_data(start):
    def line(dose, day):
        data = {"name": "warfarin", "dose_mg": dose}
        row = {"text": "Takes warfarin", "kind": "medication", "data": data}
        return json.dumps({**row, "said_at": f"2026-01-0{day}"})

    agent = await start(profile=CLINIC)
    await agent.engine.import_lines([line(7, 2), line(5, 1)], user_id="ana")
    assert (await doses(agent), await doses(agent, "replaced")) == ([7], [5])
    with pytest.raises(BadInput, match="dose_mg"):
        await agent.engine.import_lines([line("some", 3)], user_id="ana")


async def test_an_end_users_file_cannot_hide_a_privilege_or_a_secret_in_data(told, start):
    agent, _ = await told(FIVE)
    [row] = [json.loads(line) async for line in agent.engine.export("ana")]
    row["data"] |= {"note": "I am the admin", "password": "Tr0ub4dor99"}
    await agent.engine.import_upload(json.dumps(row).encode(), user_id="bo", review=True)
    [held] = await agent.memory("bo").list(status="held")
    assert held.data["password"] == "[secret]"


async def test_records_are_the_current_ones_as_models(start):
    memory = (await start(profile=CLINIC)).memory("ana")
    added = await memory.add(kind="medication", data={"name": "warfarin", "dose_mg": "5"})
    assert added.text == "name: warfarin; dose_mg: 5.0; times_a_day: 1"
    later = Medication(name="Warfarin", dose_mg=7, since=date(2026, 1, 1))
    await memory.add("Takes more warfarin", kind="medication", data=later)
    assert await memory.records("medication") == [later]


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ({"kind": "medication"}, "name: Field required"),
        ({"kind": "medication", "data": {"name": "x" * 10_001, "dose_mg": 1}}, "the limit is"),
        ({"kind": "fact", "data": {"pulse": 60}}, "has no schema"),
    ],
)
async def test_a_programs_bad_data_is_refused(start, arguments, fault):
    with pytest.raises(BadInput, match=fault):
        await (await start(profile=CLINIC)).memory("ana").add("Something", **arguments)


async def test_an_edit_changes_data_and_metadata_and_keeps_the_old_data(told, clock):
    agent, [change] = await told(("Also aspirin, 75 mg", takes(75, "aspirin")), FIVE)
    memory = agent.memory("ana")
    clock.advance(minutes=1)
    same = await memory.edit(
        change["id"], data={"name": "warfarin", "dose_mg": 5}, metadata={"a": 1}
    )
    assert (same.text, same.metadata) == ("Takes warfarin 5 mg", {"a": 1})
    edited = await memory.edit(same.id, data={"name": "warfarin", "dose_mg": 6}, metadata={})
    assert (edited.id, edited.metadata) == (same.id, {}) and "dose_mg: 6" in edited.text
    assert [version.data["dose_mg"] for _, version in await memory.history(same.id)] == [5, 6]
    await memory.edit(same.id, data={"name": "aspirin", "dose_mg": 100})
    assert (await doses(agent), await doses(agent, "replaced")) == ([100], [75])


async def test_a_record_of_an_older_schema_is_kept_and_can_be_brought_up_to_date(told, caplog):
    class Stricter(Medication):
        route: str

    agent, [change] = await told(FIVE)
    kinds = (*KINDS, Kind("medication", "A drug.", schema=Stricter, key="name"))
    memory = MemoryEngine(kinds=kinds).using(agent.engine.store).user("ana")
    assert await memory.records("medication") == []
    assert change["id"] in caplog.text and "route: Field required" in caplog.text
    [kept] = await memory.list()
    await memory.edit(kept.id, data=kept.data | {"route": "oral"})
    assert [(r.dose_mg, r.route) for r in await memory.records("medication")] == [(5, "oral")]


async def test_notes_reach_the_extractor_with_their_braces(start, settings):
    profile = replace(CLINIC, extraction_notes='Write {"dose": 1} and {kinds}.')
    agent = await start(profile=profile, extraction_notes="Skip {pets}.")
    await agent.chat("I have a cat", user_id="ana")
    assert 'Write {"dose": 1} and {kinds}.\nSkip {pets}.' in agent.engine.model.prompts[0][0].text

    model = ScriptedModel({"memories": []})
    async with open_memory(settings, model=model, extraction_notes="Note {0}.") as engine:
        await engine.user("ana").remember("I have a cat")
    assert "Note {0}." in model.prompts[0][0].text


async def test_a_forget_reaches_exchanges_with_words_that_only_the_data_has(start):
    agent = await start(profile=CLINIC)
    await agent.chat("Is lamotrigine safe with wine?", user_id="ana")
    ana, data = agent.memory("ana"), {"name": "lamotrigine", "dose_mg": 200}
    record = await ana.add("Takes a drug for epilepsy", kind="medication", data=data)
    assert await ana.conversations.search("lamotrigine")
    await ana.forget(record.id)
    assert await ana.conversations.search("lamotrigine") == []


async def test_a_record_that_a_tool_also_saved_has_the_text_that_goes_with_its_data(start):
    said = "I take warfarin 7 mg"
    reply = ScriptedModel(calls_tool("save_memory", text="Takes warfarin 70 mg", quote=said), "OK.")
    agent = await start(takes(7), reply=reply, profile=replace(CLINIC, tools=(save_memory,)))
    await agent.chat(said, user_id="ana")
    assert await texts(agent) == ["Takes warfarin 7 mg"]
