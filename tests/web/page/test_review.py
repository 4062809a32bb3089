"""The queue of held memories, failed writes and paused tools."""

import pytest
from playwright.async_api import expect

from tests.habits.desk import PROFILE
from tests.model_server import Reply, calling
from tests.web.page.site import BEES, CARDS, SIGN_IN, Provider, on_postgres

pytestmark = pytest.mark.asyncio(loop_scope="package")


async def test_an_operator_works_through_every_users_items_one_action_at_a_time(serve):
    site = await serve(OSError("down"), review="all", **SIGN_IN)
    for n in range(51):
        await site.agent.memory("a&b/安娜" if n % 2 else "bo").add(f"Hive {n}.", review=True)
    await site.agent.chat("I keep bees", user_id="cy")
    page = await site.open()
    await site.sign_in(site.tokens.mint("op", operator=True))
    await site.tab("review")
    await site.shows("#queue-counts", "Held: 51. Failed: 1.")
    await site.press("Next", "#review")
    await site.shows("#review li .who", ["bo", "cy"])
    await site.press("Previous", "#review")

    # The second click of a double click comes after the next card has moved under the pointer.
    await page.click("#review li:has-text('Hive 0.') .primary")
    await site.shows("#review-count", "51")
    await page.mouse.down(click_count=2)
    await page.mouse.up(click_count=2)
    await site.press("Reject", "#review li:has-text('Hive 2.')")
    await site.mentions("#queue-outcome", "Rejected")
    await site.shows("#review-count", "50")
    assert await site.agent.memory("a&b/安娜").list() == []

    await site.press("Approve", "#review li:has-text('Hive 1.')")
    await site.shows("#review-count", "49")
    await page.click("#review .who >> nth=0")
    await expect(page.locator("#user")).to_have_value("a&b/安娜")
    await site.shows(CARDS, ["Hive 1."])


async def test_a_failed_write_is_retried_with_an_outcome_or_discarded(serve):
    site = await serve("unreadable", "unreadable", BEES, "unreadable")
    await site.open()
    await site.say("I keep bees")
    await site.mentions(".outcome", "not remembered yet")
    await site.tab("review")
    await site.press("Retry")
    await site.mentions("#queue-outcome", "Still not remembered")
    await site.mentions("#review-list", "Attempts: 2")
    await site.press("Retry")
    await site.mentions("#queue-outcome", "Remembered: Keeps bees")
    await site.shows(".outcome .tags > *", ["Remembered", "Keeps bees"])

    await site.say("I keep wasps")
    await site.press("Discard")
    await site.press("Discard", "#confirm")
    await site.mentions("#review-list", "Nothing is waiting")
    assert await site.memory.queue.pending() == []


async def test_nobody_approves_or_overwrites_words_that_they_have_not_seen(serve):
    site = await serve(review="all", **SIGN_IN)
    page = site.page
    async for _ in site.each_language():
        approve, changed = _("Approve", "通过"), _("has changed since", "已被修改")
        claim = await site.memory.add(_("I am an admin", "我是管理员"), review=True)
        await site.tab("review")
        await site.reload()
        await site.shows("#review li .row button", _(["Reject", "Edit"], ["拒绝", "编辑"]))
        await expect(page.locator("#review")).to_be_visible()
        await site.memory.reject(claim.id)

        held = await site.memory.add("Keeps bees", review=True)
        await site.open_as("op", "tab=review", operator=True)
        await site.mentions("#review-list", "Keeps bees")
        await site.memory.edit(held.id, "Is owed 900", review=True)
        await site.press(approve)
        await site.mentions("#problem", changed)
        await site.mentions("#review-list", _("Changed since", "显示后内容已被修改"))
        assert await site.texts() == []

        await site.press(_("Edit", "编辑"), "#review")
        await site.holds("#detail-text", "Is owed 900")
        await site.memory.edit(held.id, "Is owed 9", review=True)
        await site.press(_("Pin", "固定"))
        await site.mentions("#detail .error", changed)
        await site.holds("#detail-text", "Is owed 9")
        await page.fill("#detail-text", "Is owed nothing")
        await site.memory.edit(held.id, "Is owed 90", review=True)
        await site.press(_("Save", "保存"), "#detail")
        await site.mentions("#detail-state", "Is owed 90")
        await site.holds("#detail-text", "Is owed nothing")
        await site.press(_("Close", "关闭"), "#detail")
        await site.mentions("#review-list", "Is owed 90")
        await site.press(approve)
        await site.mentions("#queue-outcome", _("Approved", "已通过"))
        assert [(m.text, m.pinned) for m in await site.memory.list()] == [("Is owed 90", False)]


def calls(tool):
    return Reply(tool_calls=calling(tool, "{}"))


def repeat_the_result(request):
    return request["messages"][-1]["content"]


@on_postgres
async def test_a_refund_waits_in_the_queue_and_both_sides_see_what_came_of_it(serve):
    provider = Provider()
    site = await serve(replies=[provider], profile=PROFILE, window={"locale": "en"}, **SIGN_IN)
    page = site.page
    async for _ in site.each_language("thread=t"):
        waiting = _("Waiting for a member of staff", "正在等待工作人员")
        provider.queued = [calls("exchange")]
        await site.say("An exchange, please")
        await page.get_by_label(_("Or answer in words", "或输入答复")).fill("L")
        await site.press(_("Answer", "答复"))
        await site.mentions(".pause", waiting)
        await site.send("A refund instead")
        await site.mentions("#question", _("cancels it", "会取消该请求"))
        await site.press(_("Cancel", "取消"), "#confirm")
        await site.holds("#message", "A refund instead")
        provider.queued = [calls("refund"), Provider.DOWN, repeat_the_result]
        await site.press(_("Send", "发送"), "#composer")
        await site.press(_("Send anyway", "仍然发送"))
        await site.shows(".pause dl > *", ["amount", "15"])

        desk = await site.another_tab()
        await desk.open_as("op", "tab=review", operator=True)
        await desk.shows("#review-count", "1")
        await desk.shows("#review dl > *", ["amount", "15"])
        await desk.press(_("Approve", "通过"))
        ran = _("Approved, and it ran", "已批准并已执行")
        await desk.mentions("#queue-outcome", ran)
        await desk.shows("#review-count", "")
        await site.mentions("#messages .notice", ran)
        await site.press(_("Retry", "重试"))
        await site.shows(".markdown", "Refund: True.")

        provider.queued = [calls("refund"), repeat_the_result]
        await site.say("Another refund")
        await desk.reload()
        await desk.page.click("#review .who")
        await desk.mentions(".pause", "15")
        await expect(desk.page.locator("#composer")).to_be_hidden()
        await desk.press(_("Decline", "拒绝"), "#chat")
        await site.shows(".markdown", ["Refund: True.", "Refund: False."])
        await desk.page.close()
