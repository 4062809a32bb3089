"""Random operations by two processes' worth of caches, checked against a few plain dicts."""

import asyncio
from datetime import timedelta

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule
from langgraph.store.memory import InMemoryStore

from memory.proposals import Proposal, Proposals
from memory.storage.pending import PendingMessage
from tests.clock import Clock
from tests.scripts import engine_on

USERS = st.sampled_from(["al", "Al"])
PROCESSES = st.sampled_from([0, 1])
CITIES = st.sampled_from(["Leeds", "Porto", "北京"])
PETS = st.sampled_from(["gecko", "ferret", "仓鼠"])


class Memories(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.runner, self.store, self.clock = asyncio.Runner(), InMemoryStore(), Clock()
        self.engines = [engine_on(self.store, clock=self.clock) for _ in range(2)]
        self.cities = {"al": {}, "Al": {}}  # when it was said -> city
        self.pets = {"al": set(), "Al": set()}
        self.forgotten = {"al": {}, "Al": {}}  # city -> when it was last forgotten
        self.steps = 0

    def teardown(self):
        self.runner.close()

    def memory(self, user, process):
        return self.engines[process].user(user)

    def say(self, user, process, at, times, **proposal):
        said = PendingMessage(text=proposal["text"], thread="t", message=str(self.steps), at=at)
        proposals = Proposals(memories=[Proposal(quote=said.text, **proposal)])
        for _ in range(times):
            self.runner.run(self.memory(user, process).queue.write(said, proposals.model_dump()))

    def moment(self, days_ago=0):
        self.steps += 1
        self.clock.advance(minutes=1)
        return self.clock() - timedelta(days=days_ago)

    @rule(
        user=USERS, process=PROCESSES, city=CITIES, late=st.integers(0, 3), times=st.integers(1, 2)
    )
    def move(self, user, process, city, late, times):
        at = self.moment(late)
        if at >= self.forgotten[user].get(city, at):  # what was said before a forget stays gone
            self.cities[user][at] = city
        self.say(user, process, at, times, text=city, kind="profile", field="city")

    @rule(user=USERS, process=PROCESSES, pet=PETS, times=st.integers(1, 2))
    def adopt(self, user, process, pet, times):
        self.pets[user].add(pet)
        self.say(user, process, self.moment(), times, text=pet)

    @rule(user=USERS, process=PROCESSES, kind=st.sampled_from(["fact", "profile"]))
    def forget(self, user, process, kind):
        memory = self.memory(user, process)
        for known in self.runner.run(memory.list(kind=kind))[:1]:
            self.runner.run(memory.forget(known.id))
            if kind == "fact":
                self.pets[user].discard(known.text)
            else:
                self.forgotten[user] |= dict.fromkeys(self.cities[user].values(), self.clock())
                self.cities[user].clear()

    @rule(user=USERS, process=PROCESSES)
    def restore(self, user, process):
        memory = self.memory(user, process)
        for old in self.runner.run(memory.list(status="replaced"))[:1]:
            self.cities[user][self.moment()] = old.text
            self.runner.run(memory.restore(old.id))

    @rule(user=USERS, process=PROCESSES)
    def erase(self, user, process):
        self.runner.run(self.engines[process].erase(user))
        self.cities[user].clear()
        self.pets[user].clear()
        self.forgotten[user].clear()

    @invariant()
    def both_processes_agree_with_the_model(self):
        for user, cities in self.cities.items():
            expected = sorted([*self.pets[user], *([cities[max(cities)]] if cities else [])])
            for memory in (self.memory(user, 0), self.memory(user, 1)):
                assert sorted(m.text for m in self.runner.run(memory.list())) == expected
                hits = self.runner.run(memory.search("Leeds Porto 北京 gecko ferret 仓鼠"))
                assert sorted(hit.text for hit in hits) == expected
                assert cities or not self.runner.run(memory.list(status="replaced"))


TestMemories = Memories.TestCase
TestMemories.settings = settings(
    derandomize=True, max_examples=25, stateful_step_count=20, deadline=None, database=None
)
