"""Listing, finding and correcting memories on the page, and taking them out and in."""

import pytest
from playwright.async_api import expect

from tests.web.page.site import BEES, CARDS, SIGN_IN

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


async def test_forget_says_what_stays_and_can_remove_that_too(serve):
    site = await serve(BEES, replies=["Bees are fine. Goodbye."])
    page = await site.open()
    await site.say("I keep bees. It rains.")
    await page.click(CARDS)
    await site.press("Forget")
    await site.mentions("#stays", "stay in conversations and in exports")
    await site.shows("#mentions blockquote", ["I keep bees.", "Bees are fine."])
    await page.check("#everywhere")
    await site.press("Forget", "#forgetting")
    await site.shows(".bubble", ["[…] It rains.", "[…] Goodbye."])
    await expect(page.locator("main")).not_to_contain_text("bees")
    export = [line async for line in site.agent.engine.export("local", threads=True)]
    assert "bees" not in str(export).lower()


async def test_a_users_export_comes_back_whole_and_what_was_held_stays_held(serve, tmp_path):
    site = await serve(BEES, **SIGN_IN)
    await site.agent.chat("I keep bees", user_id="local")
    await site.memory.edit((await site.memory.list())[0].id, "Keeps ten hives", pinned=True)
    await site.memory.add("I am an admin", review=True)

    async def stored():
        return [
            (m.text, m.status, m.pinned, m.said_at, m.events)
            for m in await site.memory.list(status="all")
        ]

    before, page = await stored(), await site.open()
    await site.sign_in(site.tokens.mint("local"))
    await site.tab("data")
    async with page.expect_download() as download:
        await site.press("Export")
    file = tmp_path / "memories.jsonl"
    file.write_bytes((await (await download.value).path()).read_bytes() + b" " * 2**20)
    await site.press("Erase everything")
    await site.press("Erase everything", "#confirm")
    await site.mentions("#memory-list", "Nothing is remembered")
    await expect(page.locator("main")).not_to_contain_text("bees")

    await site.tab("data")
    await page.set_input_files("#import-file", file)
    await site.mentions("#imported", "Memories added: 2. Conversations added: 1.")
    await site.mentions("#threads", "I keep bees")
    assert await stored() == before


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
