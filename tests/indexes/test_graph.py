"""The contract of the graph index: it gives what the walk in the process gives."""

import random
from datetime import timedelta

from memory.recall.query import analyse
from memory.recall.relations import traverse
from tests.indexes.rig import against

pytestmark = against("neo4j")


def relating(subject, target, **fields):
    return {"text": "a fact", "relations": ((subject, "sister", target),), **fields}


async def test_it_follows_two_relations_and_none_that_was_forgotten(rig):
    user = rig.user()
    chain = ["user", "Mia", "Acme", "柏林", "Germany", "Europe"]
    ids = await rig.put(user, *map(relating, chain, chain[1:]))
    assert (await rig.signals(user, "my sister")).linked == dict(
        zip(ids[:4], [0, 0, 1, 2], strict=True)
    )
    await user.forget(ids[1])
    assert (await rig.signals(user, "my sister")).linked == {ids[0]: 0}


async def test_a_random_graph_gives_the_hops_of_the_local_walk(rig):
    chance, user, now = random.Random(7), rig.user(), rig.searcher.clock()
    people = [f"person{n}" for n in range(60)]
    states = [{}] * 5 + [{"status": "replaced"}, {"status": "held"}]
    states.append({"valid_until": now - timedelta(days=1)})
    facts = [relating(*chance.choices(people, k=2), **chance.choice(states)) for _ in range(150)]
    facts += [relating("hub", chance.choice(people[:9])) for _ in range(101)]
    ids = await rig.put(user, *facts)
    await rig.put(user, *(relating(*chance.sample(people, 2), id=id_) for id_ in ids[:20]))
    index, seen = await rig.searcher.index(user.store), set()
    for text in ["hub", *people[:25], *(f"{name} and person59 before" for name in people[:25])]:
        signals = await rig.signals(user, text)
        assert not signals.warnings
        assert (signals.linked or {}) == traverse(index, analyse(text, now=now)), text
        seen.update((signals.linked or {}).values())
    assert seen == {0, 1, 2}
