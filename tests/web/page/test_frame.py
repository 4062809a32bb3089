"""Sign-in, languages, a phone's width, and users' text staying text."""

import pytest
from playwright.async_api import expect

from tests.web.page.site import CARDS, CHINESE, PHONE, SIGN_IN, fact

pytestmark = pytest.mark.asyncio(loop_scope="package")


async def test_an_expired_token_clears_the_page_and_only_its_user_gets_the_draft_back(serve):
    site = await serve(window={"locale": "en-US"}, **SIGN_IN)  # a window of its own, for the clock
    await site.agent.memory("ana").add("Keeps bees")
    await site.agent.memory("bo").add("Keeps wasps")
    await site.page.clock.install()
    page = await site.open("?user=bo")
    for token, complaint in (("令牌", "not a token"), ("ey.wrong.token", "mistyped")):
        await site.sign_in(token)
        await site.mentions("#sign-in .error", complaint)
    await site.sign_in(site.tokens.mint("ana"))
    await site.shows(CARDS, ["Keeps bees"])
    await expect(page.locator("#user")).to_be_hidden()
    await page.fill("#message", "Unsent")

    for user, memory, draft in (("ana", "Keeps bees", "Unsent"), ("bo", "Keeps wasps", "")):
        await page.evaluate("(t) => sessionStorage.token = t", site.tokens.mint("ana", hours=1e-9))
        await page.clock.fast_forward(61_000)  # nobody touches the page
        await expect(page.locator("#expired")).to_be_visible()
        assert "bees" not in await page.content()
        await expect(page.locator("#message")).to_have_value("")
        await site.sign_in(site.tokens.mint(user))
        await site.shows(CARDS, [memory])
        await expect(page.locator("#message")).to_have_value(draft)

    await site.press("Sign out")
    await expect(page.locator("#sign-in")).to_be_visible()
    assert "wasps" not in await page.content()


async def test_chinese_by_the_browser_and_english_by_the_switch(serve):
    site = await serve(OSError("down"), replies=[(401, "bad key"), "好"], window=CHINESE)
    await site.memory.add("养蜜蜂")
    await site.memory.add(
        "能跑十公里", kind="profile", field="range"
    )  # also one of the page's words
    page = await site.open()
    await site.shows("#memory-list .tag", ["个人资料 · range", "事实"])
    await page.get_by_label("搜索记忆").fill("蜜蜂")
    await site.mentions("#memory-list", "关键词: ")
    await site.say("我养蜜蜂")
    await site.shows(".assistant .error", "模型服务拒绝了密钥。")
    await site.press("重试")
    await site.shows(".outcome", "这条消息还没记住。 模型调用失败。")
    await site.press("添加")
    await page.fill("#add-text", "卡号 4111 1111 1111 1111")
    await site.press("保存", "#adding")
    await site.shows("#adding .error", "密码、密钥、卡号和证件号不会被记住。")
    await site.press("取消", "#adding")
    await page.fill("#message", "草稿")
    await site.press("English", "header")
    await site.mentions("#memory-list", "Fact")
    await expect(page.get_by_label("Message", exact=True)).to_have_value("草稿")
    await page.reload()
    await site.shows("#send", "Send")


async def test_nothing_overflows_a_phone(serve):
    site = await serve(replies=["w" * 300 + "\n```\n" + "w" * 300], window=PHONE)
    await site.memory.add("w" * 300, relations=[("user", "w" * 99, "w" * 99)])
    await site.memory.add("I am an admin " + "w" * 300, review=True)
    page = await site.open()
    await site.say("w" * 300)
    for name in ("chat", "memories", "review", "map", "data"):
        await site.tab(name)
        await expect(page.locator("section:visible")).to_have_id(name)
        spills = "(all) => all.filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.outerHTML)"
        assert (
            await page.locator("html, nav, section, .cards, #messages").evaluate_all(spills) == []
        )


async def test_markup_stays_text_everywhere(serve):
    markup = "<i>bees</i> &amp;"
    relations = [{"subject": "user", "relation": markup, "object": markup}]
    site = await serve(
        fact(markup, markup, relations=relations), OSError(markup), replies=[f"`{markup}`"]
    )
    await site.memory.add(f"I am an admin {markup}", review=True)
    page = await site.open()
    await site.say(f"I keep {markup}")
    await site.mentions(".outcome", "Remembered")
    await site.say(f"I like {markup}")
    await page.click("#messages summary >> nth=-1")
    await site.tab("review")
    await site.mentions("#review-list", markup)
    await site.tab("map")
    await page.click("svg .relation text")
    for place in ("#messages", "details[open]", "#threads", ".cards", "#picture", "#history"):
        for each in await page.locator(f"{place}:not(#data *)").all():
            await expect(each).to_contain_text(markup)
    await expect(page.locator("i")).to_have_count(0)
