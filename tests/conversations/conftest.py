import re

import pytest

from tests.scripts import engine_on


def echo(prompt):
    """A reflection as indiscreet as can be: each gist and the overview repeat all that it saw."""
    data = prompt[-1].text
    said = re.findall(r"(?m)^#(\d+) user: (.*)\n.*?: (.*)", data)
    everything = " ".join(f"{asked} {reply}" for _, asked, reply in said)
    known = re.findall(r"(?m)^(?:\[.*?|\d{4}-.*?): (.*)|^- (.*)", data)
    return {
        "gists": [{"id": int(n), "text": f"Gist {n}: {everything}"} for n, *_ in said],
        "overview": ["Overview", everything, *map("".join, known)],
    }


class Chat:
    """One user of an agent, whose reply and extraction are given with each message."""

    def __init__(self, agent):
        self.agent, self.memory = agent, agent.memory("ana")
        self.elsewhere = engine_on(agent.engine.store, agent.engine.limits).user("ana")

    async def say(self, text, *reply, thread=None, extract=None, **options):
        self.agent.model.prompts.clear()
        self.agent.model.script = list(reply or ["OK."])
        self.agent.engine.model.script = [extract or {"memories": []}]
        return await self.agent.chat(text, user_id="ana", thread_id=thread, **options)

    async def lines(self, text, **options):
        """The past exchanges in the prompt of a message, which leaves no passage itself."""
        await self.say(text, remember=False, **options)
        prompt = "\n".join(message.text for message in self.agent.model.prompts[0])
        block = re.search(r"(?s)<conversations>\n(.*)\n</conversations>", prompt)
        return block[1].splitlines() if block else []

    async def prompt(self, text, **options):
        await self.say(text, remember=False, **options)
        return "\n".join(message.text for message in self.agent.model.prompts[0])

    async def reflect(self, step=echo):
        """Reflect with one scripted step, and return the text of each call's data."""
        model = self.agent.engine.model
        model.script, model.prompts = [step], []
        await self.memory.reflect()
        return [prompt[-1].text for prompt in model.prompts]

    async def found(self):
        """Every passage that can be found, here and in another process alike."""
        texts = []
        for memory in self.memory, self.elsewhere:
            hits = await memory.conversations.search("What did you say?", limit=100)
            texts.append(sorted(f"{hit['user']} | {hit['assistant']}" for hit in hits))
        assert texts[0] == texts[1]
        return texts[0]


@pytest.fixture
def open_chat(start):
    async def open_(**settings):
        return Chat(await start(**settings))

    return open_


@pytest.fixture
async def chat(open_chat):
    return await open_chat()
