"""The overview, "Why?" and the journal."""

import pytest
from playwright.async_api import expect

from tests.web.page.site import SIGN_IN

pytestmark = pytest.mark.asyncio(loop_scope="package")


def extract_or_reflect(prompt):
    if '"gists"' in prompt[0].text:
        return {"gists": [], "overview": ["Is starting <i>an apiary</i>"], "stale": []}
    return {
        "memories": [
            {"text": "Has two hives", "quote": "two hives"},
            {"text": "Is a queen", "quote": "I rule the realm"},
        ]
    }


async def test_a_user_reads_the_overview_why_a_reply_was_given_and_who_touched_their_data(serve):
    site = await serve(extract_or_reflect, **SIGN_IN)
    page = site.page
    async for _ in site.each_language():
        close, bees = _("Close", "关闭"), await site.memory.add("Keeps bees")
        await site.say("My bees have two hives")
        await site.mentions(".outcome", "Has two hives")
        await site.press(_("Why?", "为什么？"))
        await site.mentions("#why li:has-text('Keeps bees')", _("keywords", "关键词"))
        await site.mentions("#why li:has-text('Has two hives')", _("Remembered", "已记住"))
        await site.mentions("#why", _("Its quote is not in the message", "在消息里找不到依据"))
        await site.press("Keeps bees", "#why")
        await site.holds("#detail-text", "Keeps bees")

        await site.memory.reflect()
        await site.reload()
        await site.shows("#overview li", ["Is starting <i>an apiary</i>"])
        await site.press(_("Clear", "清除"))
        await expect(page.locator("#overview")).to_be_hidden()
        assert not await site.memory.overview()

        await page.request.delete(
            f"{site.url}api/memories/{bees.id}?user={site.user}",
            headers={"Authorization": f"Bearer {site.tokens.mint('sam', operator=True)}"},
        )
        await site.tab("data")
        await site.press(_("Journal", "操作记录"))
        forgot = f"#journal li:has(b:text('{_('Forgotten', '已遗忘')}'))"
        await site.mentions(forgot, _("by the operator sam", "管理员 sam"))
        await site.press(_("Open", "查看"), "#journal")
        await site.holds("#detail-text", "Has two hives")
        await site.press(close, "#detail")
        await site.press(close, "#journal")
        await site.press(_("Why?", "为什么？"))
        await site.mentions("#why", _("Since forgotten", "已被遗忘"))
        await expect(page.locator("#why")).not_to_contain_text("bees")
