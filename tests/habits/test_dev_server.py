"""The same habits through the real `langgraph dev` and its SDK, with no sign-in, as in Studio."""

import asyncio
import uuid

import pytest
from langgraph_sdk import get_sync_client

from graph.agent import open_agent
from settings import Settings
from tests.habits.desk import SERVED
from tests.scripts import ROOT, texts
from tests.test_studio import dev_server


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dev")
    limits = {"WINDOW_TURNS": "4", "SUMMARY_EVERY": "1", "PYTHONPATH": str(ROOT)}
    with (
        dev_server(folder, DATA_DIR=str(folder), **SERVED, **limits) as url,
        get_sync_client(url=url, api_key=None) as client,
    ):
        yield client, Settings(data_dir=folder, embeddings="none")


class Chat:
    """A new user's new thread."""

    def __init__(self, client, settings):
        self.client, self.settings = client, settings
        self.user, self.thread = (
            uuid.uuid4().hex,
            client.threads.create(graph_id="agent")["thread_id"],
        )

    def run(self, *messages, context=None, **options):
        given = {"messages": list(messages)} if messages else None
        context = {"user_id": self.user, **(context or {})}
        return self.client.runs.wait(self.thread, "agent", input=given, context=context, **options)

    def transcript(self):
        async def read():
            async with open_agent(self.settings) as agent:
                return await agent.threads(self.user).transcript(self.thread)

        return asyncio.run(read())

    def stored(self):
        """The transcript's texts, and the memories'."""

        async def read():
            async with open_agent(self.settings) as agent:
                return await texts(agent, self.user)

        return [entry["text"] for entry in self.transcript()], sorted(asyncio.run(read()))


@pytest.fixture
def chat(served):
    return Chat(*served)


def test_a_pause_is_resumed_by_its_user_alone(chat):
    said = "I own a boat to paint"
    assert chat.run(said)["__interrupt__"][0]["value"] == "Which colour?"
    with pytest.raises(Exception, match="BadInput"):
        chat.run(command={"resume": "black"}, context={"user_id": "bo"})
    assert chat.run()["__interrupt__"][0]["value"] == "Which colour?"
    assert chat.client.threads.get_state(chat.thread)["interrupts"]
    chat.run(command={"resume": "red"})
    assert chat.stored() == ([said, "Painted red by chat."], [said, "Likes red"])


def test_editing_and_regenerating_from_a_checkpoint(chat):
    chat.run("I row")
    fork = chat.client.threads.get_state(chat.thread)["checkpoint"]
    chat.run("I keep wasps")
    chat.run("I keep bees", checkpoint=fork)
    expected = (["I row", "Noted.", "I keep bees", "Noted."], ["I keep bees", "I row"])
    assert chat.stored() == expected
    history = chat.client.threads.get_history(chat.thread)
    before = next(state["checkpoint"] for state in history if state["next"] == ["respond"])
    reply = chat.run(checkpoint=before)["messages"][-1]
    assert chat.stored() == expected and chat.transcript()[-1]["id"] == reply["id"]


def test_a_colleague_updates_a_new_thread_and_an_old_one(chat):
    for text in ("I row", "I keep bees"):
        update = {"messages": [{"role": "assistant", "content": "Sam here."}]}
        chat.client.threads.update_state(chat.thread, update)
        chat.run(text)
    assert chat.stored()[0] == [
        "Sam here.",
        "I row",
        "Noted.",
        "Sam here.",
        "I keep bees",
        "Noted.",
    ]


def test_several_messages_with_a_system_message_and_their_resend(chat):
    given = [
        {"role": "system", "content": "Speak Dutch.", "id": "s"},
        {"role": "user", "content": "I row", "id": "a"},
        {"role": "user", "content": "Recite", "id": "b"},
    ]
    first, second = [chat.run(*given)["messages"][-1] for _ in range(2)]
    assert first == second and "Speak Dutch." in first["content"] and "I row" in first["content"]
    said, remembered = chat.stored()
    assert said == ["I row", "Recite", first["content"]] and "I row" in remembered


def test_a_time_zone_an_image_and_scrollback(chat):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    state = chat.run({"role": "user", "content": [image]}, context={"timezone": "Asia/Kathmandu"})
    assert (state["timezone"], state["warnings"]) == ("Asia/Kathmandu", [])
    for _ in range(3):
        state = chat.run("Thanks")
    entries = chat.transcript()
    assert all(entry["at"].endswith("+05:45") for entry in entries)
    kept = [message["id"] for message in state["messages"]]
    assert len(kept) < len(entries) == 8 and kept == [
        entry["id"] for entry in entries[-len(kept) :]
    ]
