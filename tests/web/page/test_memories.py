"""Listing, finding and correcting memories on the page, and taking them out and in."""

import json

import pytest
from playwright.async_api import expect
from pydantic import BaseModel, Field

from graph.profile import Profile
from memory import KINDS, Kind
from tests.web.page.site import BEES, CARDS, SIGN_IN, Provider
from tests.web.serving import word_for_word

pytestmark = pytest.mark.asyncio(loop_scope="package")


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
    await page.keyboard.press("Shift+Tab")
    await page.keyboard.type(" too")  # and not saved before Pin
    await reach("#pin")
    await site.mentions("#memory-list", "Pinned")
    assert [(m.text, m.pinned) for m in await site.memory.list()] == [("Keeps wasps too", True)]

    await page.keyboard.press("Escape")
    await expect(page.locator(CARDS)).to_be_focused()
    await page.keyboard.press("Enter")
    await reach("#forget")
    await reach("#forgetting .danger")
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


async def test_an_edit_that_is_held_says_so_and_waits_once(serve):
    site = await serve(sensitive_topics="asthma", **SIGN_IN)
    await site.memory.add("Has a cough")
    page = await site.open()
    await site.sign_in(site.tokens.mint("local"))
    for _ in range(2):
        await site.press("Has a cough")
        await page.fill("#detail-text", "Has asthma")
        await site.press("Save", "#detail")
        await site.mentions("#detail-state", "waiting for review")
        await site.press("Close")
    await site.shows("#review-count", "1")
    assert (await site.texts(), await site.texts(status="held")) == (
        ["Has a cough"],
        ["Has asthma"],
    )


async def test_forget_says_what_stays_and_removes_what_the_user_chooses(serve):
    provider = Provider()
    site = await serve(word_for_word, replies=[provider])
    page = site.page
    async for _ in site.each_language("thread=t"):
        said, echo = (
            _("I am allergic to peanuts.", "我对花生过敏。"),
            _("Peanuts are out.", "不放花生。"),
        )
        snack, farm = (
            _("Peanuts were served.", "飞机上发了花生。"),
            _("Peanuts grow here.", "这里种花生。"),
        )
        provider.queued = [echo]
        await site.say(said)
        await site.shows(CARDS, [said])
        await site.memory.remember(f"{snack} {farm}", "other", private=True)
        await page.click(CARDS)
        await site.press(_("Forget", "遗忘"))
        await site.mentions(
            "#stays", _("stay in conversations and in exports", "仍会留在会话和导出")
        )
        await site.shows("#mentions blockquote", [said, echo])
        await site.shows("#similar blockquote", [snack, farm])
        await page.check("#everywhere")
        await page.get_by_label(snack).check()
        await site.press(_("Forget", "遗忘"), "#forgetting")
        await site.shows(".bubble", ["[…]", "[…]"])
        assert await site.transcript("other") == [f"[…] {farm}"]
        await site.mentions("#memory-list", _("Nothing is remembered", "还没有记忆"))


async def test_an_export_is_previewed_and_comes_back_whole_after_an_erasure(serve, tmp_path):
    def extract(prompt):
        return "unreadable" if "I row" in prompt[-1].text else word_for_word(prompt)

    provider = Provider()
    site = await serve(extract, replies=[provider], **SIGN_IN)
    page, file = site.page, tmp_path / "memories.jsonl"

    async def stored():
        memories = await site.memory.list(status="all")
        return [(m.text, m.status, m.pinned, m.said_at, m.events) for m in memories]

    async for _ in site.each_language("thread=t"):
        await site.agent.chat("I keep bees", user_id=site.user, thread_id="t")
        await site.agent.chat("I row", user_id=site.user, thread_id="t")
        await site.memory.edit((await site.memory.list())[0].id, "Keeps ten hives", pinned=True)
        await site.memory.add("I am an admin", review=True)
        before, erase = await stored(), _("Erase everything", "全部清除")
        await site.tab("data")
        async with page.expect_download() as download:
            await site.press(_("Export", "导出"))
        file.write_bytes((await (await download.value).path()).read_bytes() + b" " * 2**20)
        await site.press(erase)
        await site.mentions("#question", _("could be forged", "可能被伪造"))
        await site.press(erase, "#confirm")
        await site.mentions("#memory-list", _("Nothing is remembered", "还没有记忆"))
        await expect(page.locator("main")).not_to_contain_text("bees")

        await site.tab("data")
        await page.set_input_files("#import-file", file)
        await site.mentions("#preview", _("Memories to add: 2.", "将导入 2 条记忆"))
        await site.press(_("Cancel", "取消"), "#importing")
        assert await stored() == []
        await page.set_input_files("#import-file", file)
        await site.press(_("Import", "导入"), "#importing")
        await site.mentions("#imported", _("Memories added: 2.", "已导入 2 条记忆"))
        await site.mentions("#imported", _("Held for review: 1.", "待审核 1 条"))
        assert await stored() == before
        await page.select_option("#threads", "t")
        await site.shows(".bubble", ["I keep bees", "Noted.", "I row", "Noted."])
        await site.mentions(".outcome >> nth=-1", _("not remembered yet", "还没记住"))
        await site.say("Thanks")
        assert "'content': 'I keep bees'" in provider.prompt


async def test_a_user_has_memories_extracted_from_their_chats_up_to_the_limit(serve):
    site = await serve(word_for_word, import_extract_limit=1, **SIGN_IN)
    async for _ in site.each_language("tab=data"):
        said = _(["I keep bees", "I row on Sundays"], ["我养蜜蜂", "我周日划船"])
        mapping = {
            str(number): {
                "parent": str(number - 1) if number else None,
                "message": {
                    "author": {"role": "user"},
                    "content": {"content_type": "text", "parts": [text]},
                },
            }
            for number, text in enumerate(said)
        }
        chat = {"id": "c", "create_time": 1.7e9, "current_node": "1", "mapping": mapping}
        file = {"name": "conversations.json", "mimeType": "", "buffer": json.dumps([chat]).encode()}
        await site.page.set_input_files("#import-file", file)
        await site.mentions("#extract-help", _("1 of 2 messages", "2 条消息中的 1 条"))
        await site.page.check("#extract")
        await site.press(_("Import", "导入"), "#importing")
        await site.mentions("#imported", _("read for memories: 1", "正在从 1 条消息"))
        await site.agent.engine.flush()
        assert len(await site.texts()) == 1
        assert (await site.memory.conversations.search(said[1]))[0]["user"] == said[1]


async def test_a_member_reads_a_space_and_an_operator_edits_it(serve):
    site = await serve(**SIGN_IN)
    page, shop = site.page, site.agent.engine.space("shop")
    await shop.add("Honey costs 5")
    async for _ in site.each_language(spaces=["shop"]):
        [price] = await shop.list()
        await site.say("What does honey cost?")
        await page.click("#messages summary")
        await site.shows("#messages details .tag", _("Space: shop", "共享空间：shop"))
        await page.select_option("#space", "shop")
        await site.reload()
        await site.press(price.text, "#memory-list")
        await expect(page.locator("#detail-text")).not_to_be_editable()
        await expect(page.locator("#add:visible, #pin:visible, #forget:visible")).to_have_count(0)

        await page.evaluate(
            "(t) => sessionStorage.token = t", site.tokens.mint("op", operator=True)
        )
        await site.reload()
        await page.click("#messages summary")
        await site.press(price.text, "#messages")
        await page.fill("#detail-text", f"{price.text}0")
        await site.press(_("Save", "保存"), "#detail")
        await site.shows(CARDS, [f"{price.text}0"])


async def test_more_words_narrow_a_search_of_any_status_and_a_name_has_one_spelling(serve):
    site = await serve()
    page = site.page
    async for _ in site.each_language():
        old, new = (
            _("Anna swam in Oslo", "Anna在奥斯陆游泳"),
            _("anna rows in Oslo", "anna在奥斯陆划船"),
        )
        cat = _("Anna has cats", "Anna养了猫")
        first = await site.memory.add(old)
        await site.memory.add(new, replaces=[first.id], relations=[("anna", "in", "Oslo")])
        await site.memory.add(cat, relations=[("user", "sister", "Anna")])
        await page.fill("#query", _("oslo anna", "奥斯陆 anna"))
        await site.shows(CARDS, [new])
        await page.select_option("#status", "all")
        await site.shows(CARDS, [new, old])
        await page.fill("#query", _("oslo anna rowing", "奥斯陆 anna 划船"))
        await site.shows(CARDS, [new])

        await site.tab("map")
        await site.shows("svg .entity text", [_("You", "你"), "anna", "Oslo"])
        await page.click("svg .entity:has-text('anna')")
        await site.shows(CARDS, [cat, new])


async def test_a_typed_record_is_added_and_edited_in_a_form(serve):
    class Medication(BaseModel):
        name: str
        dose_mg: float = Field(gt=0)
        daily: bool | None = None

    kind = Kind("medication", "A medicine.", schema=Medication, key="name")
    site = await serve(profile=Profile("A nurse.", kinds=[*KINDS, kind]))
    page = site.page
    async for _ in site.each_language():
        await site.press(_("Add", "添加"))
        await page.select_option("#add-kind", "medication")
        await page.fill("#add-data [name=name]", "warfarin")
        await site.press(_("Save", "保存"), "#adding")
        await site.mentions("#adding .error", _("dose_mg", "不符合"))
        await page.fill("#add-data [name=dose_mg]", "5")
        await site.press(_("Save", "保存"), "#adding")
        await page.click(CARDS)
        await page.fill("#detail-data [name=dose_mg]", "2.5")
        await page.select_option("#detail-data [name=daily]", label=_("Yes", "是"))
        await site.press(_("Save", "保存"), "#detail")
        await site.holds("#detail-text", "name: warfarin; dose_mg: 2.5; daily: true")
        expected = Medication(name="warfarin", dose_mg=2.5, daily=True)
        assert await site.memory.records("medication") == [expected]


async def test_search_among_ten_thousand_and_a_map_of_three_hundred_names(serve):
    site = await serve()
    first = await site.memory.add("The queen is marked blue", entities=["Queen"])
    async with site.memory._drafting() as draft:
        for n in range(9_999):
            text, kind = f"Hive {n} was checked", "fact"
            if n < 299:  # a longer text ranks below all the others
                text, kind = f"Took honey from hive {n} in the far meadow", "episode"
            names = (f"Meadow {n}",) if n < 299 else ()
            draft.put(first.changed(id=str(n), text=text, kind=kind, entities=names, events=()))
    page = await site.open()
    await site.shows("#range", "1–50 of 10,000")
    await site.press("Next")
    await site.shows("#range", "51–100 of 10,000")
    await page.fill("#query", "xqzzy")
    await site.mentions("#memory-list", "Nothing matches")
    await page.select_option("#kind", "episode")
    await page.fill("#query", "hive")
    await site.shows("#range", "1–50 of 299")

    await site.tab("map")
    await site.shows("#name-count", "Names shown: 40 of 300.")
    await page.fill("#find-name", "meadow 29")
    await site.press("Meadow 298 · 1")
    await site.shows(CARDS, ["Took honey from hive 298 in the far meadow"])


async def test_the_map_draws_every_relation_of_a_cycle_and_follows_an_edit(serve):
    site = await serve()
    await site.memory.add("Mia is my sister", relations=[("user", "sister", "Mia")])
    await site.memory.add("Mia owns Rex", relations=[("Mia", "owns", "Rex")])
    await site.memory.add("Rex bit me", relations=[("Rex", "bit", "user")])
    page = await site.open()
    await site.tab("map")
    await expect(page.locator("svg .relation")).to_have_count(3)
    await page.press("svg .relation:has-text('Mia owns Rex')", "Enter")
    await expect(page.locator("#detail-text")).to_have_value("Mia owns Rex")
    await page.fill("#detail-text", "Mia owns a dog")
    await site.press("Save", "#detail")
    await expect(page.locator("svg .relation")).to_have_count(2)
