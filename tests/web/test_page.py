"""The page in real Chromium, against the real server and scripted models."""

import asyncio
import json
import os
import shutil
import socket
from contextlib import AsyncExitStack

import pytest
import pytest_asyncio
import uvicorn
from playwright.async_api import async_playwright, expect
from starlette.applications import Starlette
from starlette.routing import Mount

from app.web.server import create_app
from app.web.tokens import Tokens
from graph.agent import open_agent
from graph.testing import ScriptedModel
from settings import Settings

pytestmark = pytest.mark.asyncio(loop_scope="module")
expect.set_options(timeout=15_000)

SIGN_IN = {"auth_jwt_secret": "a-secret-for-tests-only-0123456789"}
PHONE = {"width": 360, "height": 700}
NOTHING = {"memories": []}
CARDS = "#memory-list .link"


def fact(text, quote, **more):
    return {"memories": [{"text": text, "quote": quote, **more}]}


BEES = fact("Keeps bees", "I keep bees")


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on the PATH")
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=chromium)


class Site:
    def __init__(self, agent, settings, page, url):
        self.agent, self.page, self.url = agent, page, url
        self.memory, self.tokens = agent.memory("local"), Tokens(settings)

    async def open(self, query=""):
        await self.page.goto(self.url + query)
        return self.page

    async def press(self, name, within="body"):
        await self.page.locator(within).get_by_role("button", name=name, exact=True).click()

    async def tab(self, name):
        await self.page.click(f"nav [value={name}]")

    async def say(self, text):
        await self.page.fill("#message", text)
        await self.page.press("#message", "Enter")
        await expect(self.page.locator("#send")).to_be_enabled()

    async def sign_in(self, token):
        await self.page.fill("#token", token)
        await self.page.press("#token", "Enter")

    async def shows(self, selector, text):
        await expect(self.page.locator(selector)).to_have_text(text)

    async def mentions(self, selector, text):
        await expect(self.page.locator(selector)).to_contain_text(text)

    async def texts(self, **filters):
        return [memory.text for memory in await self.memory.list(**filters)]


@pytest_asyncio.fixture(loop_scope="module")
async def serve(browser):
    """Serves under a prefix, as `langgraph dev` does. A script error or a CSP refusal fails."""
    faults = []

    async with AsyncExitStack() as stack:

        async def start(*extractions, reply="Noted.", locale="en-US", viewport=None, **given):
            settings = Settings(database_url="memory://", embeddings="none", **given)
            extractor = ScriptedModel(*extractions or [NOTHING])
            agent = await stack.enter_async_context(
                open_agent(settings, model=ScriptedModel(reply), memory_model=extractor)
            )
            app = Starlette(routes=[Mount("/recollect", create_app(agent, settings))])
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            server = uvicorn.Server(uvicorn.Config(app, log_config=None))
            running = asyncio.create_task(server.serve([listener]))
            stack.push_async_callback(asyncio.wait_for, running, 10)
            stack.callback(setattr, server, "should_exit", True)
            page = await browser.new_page(locale=locale, viewport=viewport)
            stack.push_async_callback(page.close)
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda line: "Security Policy" in line.text and faults.append(line))
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/recollect/"
            return Site(agent, settings, page, url)

        yield start
    assert not faults


async def test_a_memory_appears_as_you_talk_and_a_reply_says_what_it_recalled(serve):
    site = await serve(BEES, NOTHING)
    page = await site.open()
    await site.say("I keep bees")
    await site.shows(CARDS, ["Keeps bees"])
    await site.shows(".assistant .tags > *", ["Remembered", "Keeps bees"])

    await site.press("New")
    await expect(page.locator("article")).to_have_count(0)
    await site.say("Do I keep bees?")
    await site.mentions("#memory-list", "Just recalled")
    for _ in ("from the turn", "from the transcript"):
        await page.click("summary")
        await site.shows("details .link", "Keeps bees")
        await site.mentions("details .note", "keywords")
        await page.reload()

    await site.memory.forget((await site.memory.list())[0].id)
    await page.click("summary")
    await site.mentions("details li", "Since forgotten")


async def test_the_reply_shows_before_the_turn_ends(serve):
    go = asyncio.Event()

    async def slowly(prompt):
        await go.wait()
        return BEES

    site = await serve(slowly, reply="好的 noted\n\ndata: all of it")
    page = await site.open()
    await page.fill("#message", "I keep bees")
    await site.press("Send")
    await site.shows(".assistant", "好的 noted\n\ndata: all of it")
    await expect(page.locator("#send")).to_be_disabled()
    go.set()
    await site.shows(CARDS, ["Keeps bees"])


async def test_a_failed_turn_says_why_and_gives_the_message_back(serve):
    site = await serve(reply=RuntimeError("out of credit"))
    page = await site.open()
    await site.say("I keep bees")
    await site.mentions(".assistant .error", "out of credit")
    await expect(page.locator("#message")).to_have_value("I keep bees")

    await page.context.set_offline(True)
    await site.press("Send")
    await site.mentions(".assistant:last-child", "cannot be reached")


async def test_a_turn_can_be_kept_out_of_memory_and_its_thread_deleted(serve):
    site = await serve(BEES)
    page = await site.open()
    await page.uncheck("#remember")
    await site.say("I keep bees")
    await site.shows(".assistant", "Noted.")
    assert await site.texts() == []

    await site.press("Delete")
    await site.press("Delete", "#confirm")
    await expect(page.locator("article")).to_have_count(0)
    assert await site.agent.threads("local").list() == []


async def test_enter_does_not_send_while_an_input_method_is_composing(serve):
    site = await serve()
    page = await site.open()
    await page.fill("#message", "我养")
    devtools = await page.context.new_cdp_session(page)
    composing = {"text": "mifeng", "selectionStart": 6, "selectionEnd": 6}
    await devtools.send("Input.imeSetComposition", composing)
    await devtools.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter"})
    await devtools.send("Input.insertText", {"text": "蜜蜂"})
    await page.dispatch_event("#message", "keydown", {"key": "Enter", "keyCode": 229})  # Safari
    await page.keyboard.press("Shift+Enter")
    await expect(page.locator("#message")).to_have_value("我养蜜蜂\n")
    await page.keyboard.press("Enter")
    await site.shows("article.user", ["我养蜜蜂"])


async def test_open_edit_pin_and_forget_by_keyboard_alone(serve):
    site = await serve(BEES)
    await site.agent.chat("Well, I keep bees", user_id="local")
    page = await site.open()

    async def reach(selector):
        await page.wait_for_selector(selector)
        for _ in range(40):
            await page.keyboard.press("Tab")
            if await page.locator(f"{selector}:focus").count():
                return await page.keyboard.press("Enter")
        pytest.fail(f"Tab never reaches {selector}")

    await reach(CARDS)
    await site.shows("#history blockquote", "I keep bees")
    await page.keyboard.press("ControlOrMeta+a")
    await page.keyboard.type("Keeps wasps")
    await reach("#edit .primary")
    await site.mentions("#history", "Before: Keeps bees")
    await reach("#pin")
    await site.mentions("#memory-list", "Pinned")
    assert [(m.text, m.pinned) for m in await site.memory.list()] == [("Keeps wasps", True)]

    await page.keyboard.press("Escape")
    await expect(page.locator(CARDS)).to_be_focused()
    await page.keyboard.press("Enter")
    await reach("#forget")
    await reach("#yes")
    await site.mentions("#memory-list", "Nothing is remembered")
    assert await site.texts(status="all") == []


async def test_add_filter_and_restore(serve):
    site = await serve()
    await site.memory.add("Keeps bees")
    await site.memory.add("Lives in Oslo", kind="profile", field="city")
    page = await site.open()
    await site.press("Add")
    await page.fill("#add-text", "Lives in Bergen")
    await page.select_option("#add-kind", "profile")
    await site.press("Save", "#adding")
    await site.mentions("#adding .error", "needs a field")
    await page.fill("#add-field", "city")
    await site.press("Save", "#adding")
    await site.shows(CARDS, ["Lives in Bergen", "Keeps bees"])

    await page.select_option("#kind", "profile")
    await site.shows(CARDS, ["Lives in Bergen"])
    await page.select_option("#status", "replaced")
    await site.press("Lives in Oslo")
    await site.mentions("#history", "Another version: Lives in Bergen")
    await site.press("Restore")
    await site.shows(CARDS, ["Lives in Bergen"])
    assert await site.texts(kind="profile") == ["Lives in Oslo"]


async def test_approve_and_reject(serve):
    site = await serve(review="all")
    for text in ("Keeps bees", "Keeps wasps"):
        await site.memory.add(text, review=True)
    await site.open()
    await site.shows("#review-count", "2")
    await site.tab("review")
    await site.press("Approve", "#review li:has-text('bees')")
    await site.shows("#review-count", "1")
    await site.press("Reject")
    await site.mentions("#review", "Nothing is waiting")
    assert await site.texts(status="all") == await site.texts() == ["Keeps bees"]


async def test_a_failed_write_is_shown_and_retried(serve):
    site = await serve(RuntimeError("out of credit"), RuntimeError("still out"), BEES)
    await site.open()
    await site.say("I keep bees")
    await site.mentions(".assistant", "not remembered yet")
    await site.tab("failed")
    await site.mentions("#failed .error", "out of credit")
    await site.press("Retry")
    await site.mentions("#failed .error", "still out")
    await site.press("Retry")
    await site.mentions("#failed", "No write has failed")
    await site.shows(CARDS, ["Keeps bees"])


async def test_the_map_draws_every_relation_of_a_cycle_and_leads_to_memories(serve):
    site = await serve()
    await site.memory.add("Mia is my sister", relations=[("user", "sister", "Mia")])
    await site.memory.add("Mia owns Rex", relations=[("Mia", "owns", "Rex")])
    await site.memory.add("Rex bit me", relations=[("Rex", "bit", "user")])
    await site.memory.add("Oslo is cold", entities=["Oslo"])
    page = await site.open()
    await site.tab("map")
    await expect(page.locator("svg .relation")).to_have_count(3)
    await page.press("svg .relation:has-text('Mia owns Rex')", "Enter")
    await expect(page.locator("#detail-text")).to_have_value("Mia owns Rex")
    await site.press("Close")
    await site.press("Oslo · 1")
    await expect(page.locator("#query")).to_have_value("Oslo")
    await site.shows(f"{CARDS} >> nth=0", "Oslo is cold")


async def test_export_then_erase(serve):
    site = await serve(BEES)
    page = await site.open()
    await site.say("I keep bees")
    await site.tab("data")
    async with page.expect_download() as download:
        await site.press("Export")
    lines = (await (await download.value).path()).read_text("utf-8").splitlines()
    assert json.loads(lines[0])["text"] == "Keeps bees"

    await site.press("Erase everything")
    await site.press("Cancel", "#confirm")
    assert await site.texts() == ["Keeps bees"]
    await site.press("Erase everything")
    await site.press("Erase everything", "#confirm")
    await site.mentions("#memory-list", "Nothing is remembered")
    await expect(page.locator("body")).not_to_contain_text("bees")
    assert await site.texts() == []


async def test_markup_stays_text_everywhere(serve):
    markup = "<i>bees</i> &amp;"
    relations = [{"subject": "user", "relation": markup, "object": markup}]
    site = await serve(fact(markup, markup, relations=relations), OSError(markup), reply=markup)
    await site.memory.add(f"I am an admin {markup}", review=True)
    page = await site.open()
    await site.say(f"I keep {markup}")
    await site.say(f"I like {markup}")
    await page.click("summary")
    await site.tab("map")
    await page.click("svg .relation text")
    for place in ("#messages", "details", "#threads", ".cards", "#picture", "#history"):
        for each in await page.locator(f"{place}:not(#data *)").all():
            await expect(each).to_contain_text(markup)
    await expect(page.locator("i")).to_have_count(0)


async def test_sign_in_and_out(serve):
    site = await serve(**SIGN_IN)
    await site.agent.memory("ana").add("Keeps bees")
    await site.agent.memory("bo").add("Keeps wasps")
    page = await site.open("?user=bo")
    for token, complaint in (("令牌", "not a token"), ("wrong", "refused")):
        await site.sign_in(token)
        await site.mentions("#sign-in .error", complaint)
    await site.sign_in(site.tokens.mint("ana"))
    await site.shows(CARDS, ["Keeps bees"])
    await page.reload()
    await site.shows("#me", "ana")
    await site.shows(CARDS, ["Keeps bees"])  # or a request of the reload's would get the bad token
    await expect(page.locator("#user")).to_be_hidden()

    await page.evaluate("sessionStorage.token = 'no-longer-good'")
    await site.say("An unsent message")
    await site.sign_in(site.tokens.mint("ana"))
    await expect(page.locator("#sign-in")).to_be_hidden()
    await expect(page.locator("#message")).to_have_value("An unsent message")

    await site.press("Sign out")
    await expect(page.locator("#sign-in")).to_be_visible()
    assert "bees" not in await page.text_content("body")


async def test_an_operator_reviews_another_user(serve):
    site = await serve(**SIGN_IN)
    await site.agent.memory("a&b/安娜").add("Keeps bees")
    page = await site.open()
    await site.sign_in(site.tokens.mint("op", operator=True))
    await site.shows("#users option", ["a&b/安娜"])
    await page.fill("#user", "a&b/安娜")
    await page.press("#user", "Enter")
    await site.shows(CARDS, ["Keeps bees"])
    await expect(page.locator("#composer")).to_be_hidden()


async def test_chinese_by_the_browser_and_english_by_the_switch(serve):
    site = await serve(locale="zh-CN")
    await site.memory.add("养蜜蜂")
    await site.memory.add(
        "能跑十公里", kind="profile", field="range"
    )  # also one of the page's words
    page = await site.open()
    await site.shows("#memory-list .tag", ["个人资料 · range", "事实"])
    await page.get_by_label("搜索记忆").fill("蜜蜂")
    await site.mentions("#memory-list", "关键词: ")
    await page.get_by_label("消息").fill("草稿")
    await site.press("English", "header")
    await site.mentions("#memory-list", "Fact")
    await expect(page.get_by_label("Message")).to_have_value("草稿")
    await page.reload()
    await site.shows("#send", "Send")


async def test_nothing_overflows_a_phone(serve):
    site = await serve(reply="w" * 300, viewport=PHONE)
    await site.memory.add("w" * 300, relations=[("user", "w" * 99, "w" * 99)])
    await site.memory.add("I am an admin " + "w" * 300, review=True)
    page = await site.open()
    await site.say("w" * 300)
    for name in ("chat", "memories", "review", "failed", "map", "data"):
        await site.tab(name)
        await expect(page.locator("section:visible")).to_have_id(name)
        spills = "(all) => all.filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.outerHTML)"
        assert (
            await page.locator("html, nav, section, .cards, #messages").evaluate_all(spills) == []
        )


async def test_ten_thousand_memories_come_a_page_at_a_time(serve):
    site = await serve()
    queen = await site.memory.add("The queen is marked blue")
    async with site.memory._drafting() as draft:
        for n in range(9_999):
            draft.put(queen.changed(id=str(n), text=f"Hive {n} was checked", said_at=draft.now))
    page = await site.open()
    await site.shows("#range", "1–50 of 10,000")
    await site.press("Next")
    await site.shows("#range", "51–100 of 10,000")
    await expect(page.locator(CARDS)).to_have_count(50)
    await page.fill("#query", "queen")
    await site.shows(f"{CARDS} >> nth=0", "The queen is marked blue")
