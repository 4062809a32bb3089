"""What the page's tests share: ways to use the page, and steps for the mock provider."""

import asyncio
import threading
from copy import copy
from itertools import chain, repeat

import pytest
from playwright.async_api import expect

from app.web.tokens import Tokens
from tests.model_server import Reply

SIGN_IN = {"auth_jwt_secret": "a-secret-for-tests-only-0123456789"}
PHONE = {"viewport": {"width": 360, "height": 700}}
CHINESE = {"locale": "zh-CN"}
NOTHING = {"memories": []}
CARDS = "#memory-list .link"
BUBBLES = "article:not(#live) .bubble"

on_postgres = pytest.mark.parametrize("database", ["postgres"], indirect=True)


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


class Provider:
    """Gives the queued replies, and "Noted." when there are none. It keeps the last prompt."""

    DOWN = (400, "out of credit")

    def __init__(self):
        self.queued, self.prompt = [], ""

    def __call__(self, request):
        self.prompt = str(request["messages"])
        reply = self.queued.pop(0) if self.queued else "Noted."
        return reply(request) if callable(reply) else reply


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

    async def each_language(self, query="", **claims):
        """Open the page in English and then in Chinese, each for a user of its own.

        Yields a function that chooses between an English and a Chinese text.
        """
        for column, language in enumerate(["en", "zh-CN"]):
            self.user, self.memory = language, self.agent.memory(language)
            await self.page.goto(f"{self.url}livez")
            await self.page.evaluate("(l) => localStorage.language = l", language)
            await self.page.evaluate("sessionStorage.clear()")
            await self.open_as(language, query, **claims)
            yield lambda *texts, column=column: texts[column]

    async def open_as(self, user, query="", **claims):
        if self.tokens.required:
            token = self.tokens.mint(user, **claims)
            await self.page.evaluate("(t) => sessionStorage.token = t", token)
        await self.open(f"?user={user}&{query}")

    async def another_tab(self):
        """The same address in a tab that shares this one's browser storage."""
        other = copy(self)
        other.page = await self.page.context.new_page()
        await other.page.goto(self.page.url)
        await other.ready()
        return other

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
        async with self.page.expect_request("**/messages*"):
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

    async def holds(self, selector, value):
        await expect(self.page.locator(selector)).to_have_value(value)

    async def texts(self, **filters):
        return [memory.text for memory in await self.memory.list(**filters)]

    async def transcript(self, thread=None):
        thread = thread or await self.page.input_value("#threads")
        return [entry["text"] for entry in await self.memory.threads.transcript(thread)]
