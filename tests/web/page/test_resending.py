"""Messages that fail, are sent again or are corrected, and the Remember switch."""

import pytest
from playwright.async_api import expect

from tests.web.page.site import BUBBLES, CARDS, Provider
from tests.web.serving import word_for_word

pytestmark = pytest.mark.asyncio(loop_scope="package")


async def lose(site, text):
    """Send a message that never reaches the server."""
    await site.page.route("**/messages*", lambda route: route.abort(), times=1)
    await site.say(text)
    await site.holds("#message", text)


async def fail(site, provider, text):
    """Send a message that the server takes, and the model does not answer."""
    provider.queued = [Provider.DOWN] * 2  # a refused prompt may be tried in a shorter form
    await site.say(text)
    await site.holds("#message", text)
    provider.queued = []


async def test_a_correction_replaces_a_failed_message_and_other_words_follow_it(serve):
    provider = Provider()
    site = await serve(word_for_word, replies=[provider])
    page = site.page
    async for _ in site.each_language():
        bees, lisbon = _("I keep bees", "我养蜜蜂"), _("I live in Lisbon", "我现在住在里斯本")
        await lose(site, _("I keep bes", "我养密蜂"))
        await site.reload()
        await site.mentions(".assistant .error", _("not reached the server", "还没有送达"))
        await site.press(_("Edit", "编辑"))
        await page.fill("#editing-text", bees)
        await site.press(_("Send", "发送"), "#editing")
        await site.shows(BUBBLES, [bees, "Noted."])
        await site.holds("#message", "")

        await fail(site, provider, _("I live in Lisbn", "我现在住在里斯笨"))
        await site.memory.queue.catch_up(limit=5)
        await site.say(lisbon)
        await site.shows(BUBBLES, [bees, "Noted.", lisbon, "Noted."])
        await site.shows(CARDS, [lisbon, bees])

        rows, again = _("I row on Sundays", "我周日划船"), _("try again please", "请再试一次")
        await fail(site, provider, rows)
        await page.fill("#message", again)
        await expect(page.get_by_label(_("Replace the message", "替换那条"))).not_to_be_checked()
        await site.say(again)
        await site.shows(BUBBLES, [bees, "Noted.", lisbon, "Noted.", rows, again, "Noted."])
        assert rows in provider.prompt

        provider.queued = [Provider.DOWN] * 2
        await site.press(_("Regenerate", "重新生成"))
        await site.mentions(".assistant .error", _("out of credit", "模型调用失败"))
        await site.shows(f"{BUBBLES} >> nth=-1", "Noted.")
        provider.queued = ["Anew."]
        await site.press(_("Retry", "重试"))
        await site.shows(BUBBLES, [bees, "Noted.", lisbon, "Noted.", rows, again, "Anew."])

        await lose(site, rows)
        await site.say("?")
        await site.holds("#message", rows)  # nothing else has its words


async def test_remember_never_switches_itself_on_and_a_retry_heeds_it_if_it_can(serve):
    provider = Provider()
    site = await serve(word_for_word, replies=[provider], window={"locale": "en-US"})
    page = site.page
    async for _ in site.each_language():
        secret, known = _("I take lithium", "我在吃锂盐"), _("I keep bees", "我养蜜蜂")
        await fail(site, provider, known)
        await page.uncheck("#remember")
        await site.press(_("Retry", "重试"))
        await site.mentions(".outcome", _("so it is not private", "所以它不是私密消息"))

        await page.check("#remember")
        await lose(site, secret)
        await page.uncheck("#remember")
        other = await site.another_tab()
        await expect(other.page.locator("#remember")).not_to_be_checked()
        await other.page.check("#remember")
        await other.page.close()
        await site.reload()
        await expect(page.locator("#remember")).not_to_be_checked()
        await site.press(_("Retry", "重试"))
        await site.shows(BUBBLES, [known, "Noted.", secret, "Noted."])
        await site.mentions(".user >> nth=1", _("Private", "私密"))
        await site.agent.engine.flush()
        assert await site.texts(status="all") == [known]
