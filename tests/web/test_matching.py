"""`GET memories?matching=true` finds every match, and scores only the best."""

from app.web import searching
from memory.recall.scoring import Scoring
from tests.web.serving import open_site, texts


async def test_a_word_its_stem_or_a_part_of_it_matches_and_nonsense_does_not():
    async with open_site() as site:
        for text in ("Keeps bees", "Sends e-mail in C++", "住在北京", "Writes C#"):
            await site.agent.memory("ana").add(text)

        for query, found in {
            "keeping": ["Keeps bees"],
            "EPS BE": ["Keeps bees"],
            "email": ["Sends e-mail in C++"],
            "北京": ["住在北京"],
            "zzz": [],
        }.items():
            assert await texts(site.client("ana"), q=query, matching=True) == found


async def test_more_matches_are_all_listed_but_no_more_are_scored(monkeypatch):
    def counting(scoring, row):
        scored.append(row)
        return hit(scoring, row)

    hit, scored = Scoring.hit, []
    monkeypatch.setattr(Scoring, "hit", counting)
    monkeypatch.setattr(searching, "_RANKED", 5)
    async with open_site() as site:
        added = [
            (await site.agent.memory("ana").add(f"Has hives, lot {n}")).text for n in range(30)
        ]
        scored.clear()
        first = await texts(site.client("ana"), q="hive", matching=True, limit=10)
        assert 0 < len(scored) <= 10
        rest = await texts(site.client("ana"), q="hive", matching=True, offset=10)

    assert sorted(first + rest) == sorted(added)
