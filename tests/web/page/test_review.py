"""The queue of held memories and failed writes."""

import pytest
from playwright.async_api import expect

from tests.web.page.site import BEES, CARDS, SIGN_IN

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
