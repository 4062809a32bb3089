"""What the page's tests share: ways to use the page, and steps for the mock provider."""

import asyncio
import threading
from itertools import chain, repeat

from playwright.async_api import expect

from app.web.tokens import Tokens
from tests.model_server import Reply

SIGN_IN = {"auth_jwt_secret": "a-secret-for-tests-only-0123456789"}
PHONE = {"viewport": {"width": 360, "height": 700}}
CHINESE = {"locale": "zh-CN"}
NOTHING = {"memories": []}
CARDS = "#memory-list .link"


def fact(text, quote, **more):
    return {"memories": [{"text": text, "quote": quote, **more}]}


BEES = fact("Keeps bees", "I keep bees")


def playing(replies):
    """The provider gives each reply in turn, and then repeats the last."""
    script = chain(replies, repeat(replies[-1]))

    def answer(request):
        reply = next(script)
        return reply(request) if callable(reply) else reply

    return answer


class Halting(Reply):
    """Streams its first piece, and the rest once it is released."""

    def __init__(self, *pieces):
        super().__init__(*pieces)
        self._released = threading.Event()
        self.release = self._released.set

    def events(self):
        first, *rest = super().events()
        yield first
        self._released.wait()
        yield from rest


class Late:
    """An extraction that waits to be released."""

    def __init__(self, extraction):
        self._extraction, self._released = extraction, asyncio.Event()
        self.release = self._released.set

    async def __call__(self, prompt):
        await self._released.wait()
        return self._extraction


class Site:
    def __init__(self, agent, settings, page, url):
        self.agent, self.page, self.url = agent, page, url
        self.memory, self.tokens = agent.memory("local"), Tokens(settings)

    async def open(self, query=""):
        await self.page.goto(self.url + query)
        await self.ready()
        return self.page

    async def reload(self):
        await self.page.reload()
        await self.ready()

    async def ready(self):
        await expect(self.page.locator("#messages > *, #sign-in[open]").first).to_be_attached()

    async def press(self, name, within="body"):
        await self.page.locator(within).get_by_role("button", name=name, exact=True).click()

    async def tab(self, name):
        await self.page.click(f"nav [value={name}]")

    async def say(self, text):
        await self.send(text)
        await expect(self.page.locator("#send")).to_be_visible()

    async def send(self, text):
        await self.page.fill("#message", text)
        await self.page.press("#message", "Enter")

    async def sign_in(self, token):
        await self.page.fill("#token", token)
        await self.page.press("#token", "Enter")

    async def shows(self, selector, text):
        await expect(self.page.locator(selector)).to_have_text(text)

    async def mentions(self, selector, text):
        await expect(self.page.locator(selector)).to_contain_text(text)

    async def texts(self, **filters):
        return [memory.text for memory in await self.memory.list(**filters)]

    async def transcript(self, thread=None):
        thread = thread or await self.page.input_value("#threads")
        return [entry["text"] for entry in await self.memory.threads.transcript(thread)]
