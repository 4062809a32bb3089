"""One database and its scripted models, and what a test can read back from them."""

import inspect

from langchain_core.tools import tool

from graph.agent import open_agent
from graph.profile import Profile
from graph.testing import ScriptedModel

BEES, KAYAK, LITHIUM = FACTS = "I keep bees", "I own a kayak", "I take lithium"
REPLY = "Noted."


@tool
def read_page() -> str:
    """Read a web page."""
    return f"{LITHIUM}, says this page's author."


class World:
    """A test sets `reply` and `extract` to any step that a ScriptedModel takes."""

    def __init__(self, settings, clock):
        self.settings, self.clock = settings, clock
        self.reply, self.extract = REPLY, facts_in_message
        self.model = ScriptedModel(lambda prompt: _play(self.reply, prompt))
        self.extractor = ScriptedModel(lambda prompt: _play(self.extract, prompt))

    def replica(self):
        """Open an agent on the database."""
        models = {"model": self.model, "memory_model": self.extractor}
        profile = Profile(persona="You are helpful.", tools=[read_page])
        return open_agent(self.settings, profile=profile, clock=self.clock, **models)

    def last_prompt(self):
        return "\n".join(message.text for message in self.model.prompts[-1])


async def _play(step, prompt):
    result = step(prompt) if callable(step) else step
    return await result if inspect.isawaitable(result) else result


def proposing(*facts):
    return {"memories": [{"text": fact, "quote": fact} for fact in facts]}


def facts_in_message(prompt):
    return proposing(*(fact for fact in FACTS if fact in prompt[-1].text))


def model_is_down(prompt):
    return ConnectionError("The model is down.")


async def memories(agent, user="ana"):
    """Each memory's text, as often as it was said, so that a second extraction shows."""
    found = await agent.memory(user).list(status="all")
    return sorted(memory.text for memory in found for _ in range(memory.confirmations))


async def transcripts(agent, user="ana"):
    """The texts of each thread. Some ways in name their threads themselves."""
    threads = agent.threads(user)
    return [
        [entry["text"] for entry in await threads.transcript(thread["id"])]
        for thread in await threads.list()
    ]


async def recallable(agent, query, user="ana"):
    """All that a later thread could be told about a query, from memories and past exchanges."""
    memory = agent.memory(user)
    return f"{(await memory.recall(query)).text} {await memory.conversations.search(query)}"
