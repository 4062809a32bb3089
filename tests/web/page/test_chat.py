"""Chatting on the page."""

import re
from itertools import repeat

import pytest
from playwright.async_api import expect

from tests.model_server import Reply, event
from tests.web.page.site import (
    BEES,
    CARDS,
    NOTHING,
    PHONE,
    Halting,
    Late,
    Provider,
    fact,
    on_postgres,
)

pytestmark = pytest.mark.asyncio(loop_scope="package")


@on_postgres
async def test_a_reply_streams_as_markdown_and_outlives_a_reload_as_does_what_it_remembered(serve):
    hostile = " <i>x</i> [a](javascript:alert(1)) ![b](http://127.0.0.1:1/b.png)\n\n|c|\n|-:|\n|d|"
    reply, extraction = Halting("**Bees** 好", hostile), Late(BEES)
    window = {"timezone_id": "Asia/Shanghai"}
    site = await serve(extraction, NOTHING, replies=[reply, "Noted."], window=window)
    page = await site.open()
    await site.send("I keep bees")
    await site.shows("#live strong", "Bees")
    await site.reload()
    await site.shows("#live strong", "Bees")
    await expect(page.locator("#stop")).to_be_visible()
    await site.holds("#message", "")
    reply.release()
    await site.shows(".outcome", "Remembering…")
    await site.shows(".markdown td", "d")
    await site.shows(".markdown :is(i, img, a)", ["b"])

    await site.say("Thanks")  # the box is free before the extraction ends
    extraction.release()
    await site.shows(CARDS, ["Keeps bees"])
    await site.reload()
    await site.shows(".outcome .tags > *", ["Remembered", "Keeps bees"])
    assert (await site.memory.store.head()).timezone == "Asia/Shanghai"


async def test_stop_keeps_what_was_said_and_a_reply_that_is_not_whole_says_so(serve):
    replies = [Halting("Once", " upon"), Reply("Half", finish="length"), Reply("")]
    site = await serve(replies=replies)
    page = await site.open()
    await site.send("Tell a story")
    await site.shows("#live", "Once")
    await page.keyboard.press("Escape")
    await site.shows(".assistant .tag", ["Stopped"])
    await site.say("Go on")
    await site.say("And then")
    await site.reload()
    told = ["Stopped", "The reply was cut off before its end.", "The model's reply was empty."]
    await site.shows(".assistant .tag", told)
    assert (await site.transcript())[1::2] == ["Once", "Half", ""]


async def test_send_and_delete_act_on_the_thread_in_view(serve):
    slow = Halting("Slow", "ly")
    site = await serve(replies=["Noted.", slow, "Noted."])
    await site.agent.chat("Old", user_id="local", thread_id="old")
    page = await site.open("?thread=new")
    await site.shows("#threads [value=old]", re.compile(r"^Old · \w+ \d+, 20\d\d"))
    await site.send("First")
    await site.shows("#live", "Slow")
    await page.fill("#message", "A draft")
    await page.select_option("#threads", "old")
    await site.say("Second")
    slow.release()
    await site.shows(".bubble", ["Old", "Noted.", "Second", "Noted."])
    await page.select_option("#threads", "new")
    await site.shows(".bubble", ["First", "Slowly"])
    await expect(page.locator("#message")).to_have_value("A draft")

    await site.reload()
    await page.route("**/api/views/old*", lambda route: route.abort())
    await page.select_option("#threads", "old")
    await site.shows("article", re.compile("^This conversation could not be loaded"))
    await site.press("Delete")
    await site.mentions("#question", "“Old”")
    await site.press("Delete", "#confirm")
    await expect(page.locator("#threads [value=old]")).to_have_count(0)
    assert [thread["id"] for thread in await site.memory.threads.list()] == ["new"]


async def test_a_failed_message_is_there_once_however_it_is_sent_again(serve):
    halfway = iter([next(Reply("Half").events()), event({"error": {"message": "broke"}})])
    site = await serve(replies=[(400, "out of credit"), halfway, "Noted."])
    page = await site.open()
    await site.say("I keep bees")
    await site.mentions(".assistant .error", "out of credit")
    await site.reload()
    await expect(page.locator("#message")).to_have_value("I keep bees")
    await site.press("Send")
    await site.mentions(".assistant .error", "broke")
    await site.shows(".bubble", ["I keep bees", "Half"])
    await site.press("Retry")
    await site.shows(".bubble", ["I keep bees", "Noted."])
    await expect(page.locator("#message")).to_have_value("")
    await expect(page.locator("#send")).to_be_visible()

    await page.route("**/messages*", lambda route: route.abort(), times=1)
    await site.say("Hello")
    await site.mentions(".assistant .error", "cannot be reached")
    await site.press("Send")
    await site.shows("article:not(#live) .bubble", ["I keep bees", "Noted.", "Hello", "Noted."])
    assert await site.transcript() == ["I keep bees", "Noted.", "Hello", "Noted."]


async def test_edit_regenerate_and_private_turns(serve):
    wasps = fact("Keeps wasps", "I keep wasps")
    site = await serve(wasps, BEES, replies=["One", "Two", "Three", "Four", "Five"])
    page = await site.open()
    await site.say("I keep wasps")
    await site.shows(CARDS, ["Keeps wasps"])
    await site.press("Regenerate")
    await site.shows(".bubble", ["I keep wasps", "Two"])
    await site.press("Edit")
    await page.fill("#editing-text", "I keep bees")
    await site.press("Send", "#editing")
    await site.shows(CARDS, ["Keeps bees"])
    await site.shows(".bubble", ["I keep bees", "Three"])

    await page.uncheck("#remember")
    await site.reload()
    await expect(page.locator("#remember")).not_to_be_checked()
    await site.say("I keep ants")
    await page.check("#remember")
    await site.press("Regenerate")
    await site.shows("article:not(#live) .bubble >> nth=3", "Five")
    await site.reload()
    await site.mentions(".user:has(.tag:text('Private'))", "I keep ants")
    assert len(site.agent.engine.model.prompts) == 2


async def test_a_reply_says_what_it_recalled_and_a_digest_is_not_called_forgotten(serve):
    site = await serve()
    bees = await site.memory.add("Keeps bees")
    page = await site.open("?thread=t")
    await site.say("Do I keep bees?")
    await site.mentions("#memory-list", "Just recalled")
    await page.click("summary")
    await site.shows("details .link", "Keeps bees")
    await site.mentions("details .note", "keywords")

    await site.memory.forget(bees.id)
    turn = site.memory.turn("t")
    await turn.log("Hello")
    await turn.log_reply("Earlier", recalled=[{"id": "digest-1", "why": []}])
    await site.reload()
    await site.shows("details li", [re.compile("Since forgotten"), re.compile("^The summary of")])


async def test_a_reply_keeps_a_selection_and_a_double_click_on_stop_keeps_a_draft(serve):
    provider = Provider()
    site = await serve(replies=[provider], window=PHONE)
    page = site.page
    async for _ in site.each_language():
        first = _("**Note:** this is", "**注意：**这是")
        provider.queued = [
            whole := Halting(first, " more", "\n\nEnd"),
            stopped := Halting("A", "B"),
        ]
        await site.send(_("A title that is too long for a phone", "这个标题在手机上显示不下"))
        await site.shows("#live strong", _("Note:", "注意："))
        await page.evaluate(
            "getSelection().selectAllChildren(document.querySelector('#live strong'))"
        )
        whole.release()
        await site.mentions(".assistant", _("Regenerate", "重新生成"))
        await site.shows("#threads :checked", re.compile(_("^A title", "^这个标题")))
        assert await page.evaluate("String(getSelection())") == _("Note:", "注意：")

        await site.send("2")
        await site.shows("#live", "A")
        await page.fill("#message", "A draft")
        box = await page.locator("#stop").bounding_box()
        await page.mouse.click(box["x"] + box["width"] - 5, box["y"] + 5)
        await site.shows(".assistant .tag", _("Stopped", "已停止"))
        await page.mouse.down(click_count=2)
        await page.mouse.up(click_count=2)
        await site.holds("#message", "A draft")
        stopped.release()

        old = await page.input_value("#threads")
        await site.press(_("New", "新建"))
        await page.fill("#message", "草稿")
        await page.select_option("#threads", old)
        await site.reload()
        await page.select_option("#threads", label=_("New conversation · 草稿", "新会话 · 草稿"))
        await site.holds("#message", "草稿")
        assert len(await site.transcript(old)) == 4


async def test_stop_always_ends_a_fast_stream(serve):
    class Endless(Reply):
        def events(self):
            return repeat(next(super().events()))

    site = await serve(replies=[Endless("go ")], rate_limit=1000)
    async for _ in site.each_language():
        for number in range(1, 11):
            await site.send(str(number))
            if number % 2:  # or else Stop races the message to the server
                await site.mentions("#live", "go")
            await site.page.press("#message", "Escape")
            await site.shows(".assistant .tag", [_("Stopped", "已停止")] * number)
        entries = await site.memory.threads.transcript(await site.page.input_value("#threads"))
        assert [entry.get("incomplete") for entry in entries] == [None, "stopped"] * 10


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
    await site.shows(".user .bubble", ["我养蜜蜂"])
