"""One simulated user, who checks each reply, and at the end all that was stored."""

import asyncio
import json
import random
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import httpx

from app.web.tokens import Tokens
from evals.soak.cluster import REPLICAS, Cluster
from evals.soak.replica import FACT

REQUIRED = {
    "stored": "An answered turn's fact is stored exactly once, and any other at most once",
    "logged": "An answered turn is in its transcript exactly once",
    "private": "No prompt or list holds another user's fact",
    "fresh": "A turn that could recall is shown the last one's write on the other replica",
    "ordered": "A turn is shown every answered turn of its thread",
    "raced": "Of two turns at once, one gets 409 or is shown the other",
    "drained": "After the faults, the queue empties with no action by anyone",
    "recovered": "After connections go silent, no turn hangs and each replica answers again",
}
_THREAD_TURNS = 10  # within the window, so that the model is shown the whole thread


@dataclass
class Tally:
    statuses: Counter[str] = field(default_factory=Counter)
    seconds: list[float] = field(default_factory=list)
    """How long each answered turn took."""
    healthy: set[str] = field(default_factory=set)
    """The replicas that have answered a turn with no warning."""
    running: set[float] = field(default_factory=set)
    """When each turn that is still waiting for its answer began."""
    checked: Counter[str] = field(default_factory=Counter)
    broken: dict[str, list[str]] = field(default_factory=dict)

    def require(self, rule: str, holds: bool, case: str) -> None:
        self.checked[rule] += 1
        if not holds:
            self.broken.setdefault(rule, []).append(case)


class User:
    def __init__(self, number: int, cluster: Cluster, tally: Tally) -> None:
        self.name, self._cluster, self._tally = f"u{number}", cluster, tally
        token = Tokens(cluster.settings).mint(self.name)
        # A client each, as one pool is slow with hundreds of connections. No TLS is involved.
        self.http = httpx.AsyncClient(
            headers={"Authorization": f"Bearer {token}"}, timeout=90, verify=False, trust_env=False
        )
        self._random, self._sent = random.Random(number), 0
        self._answered: dict[str, list[str]] = {}
        self._written: tuple[str, str] | None = None

    async def one_node_turn(self) -> None:
        await self._post(self._random.choice(REPLICAS), f"one-node/threads/{self.name}", "u0n0")

    async def turn(self, race_share: float = 0) -> None:
        """On either replica, or now and then on both at once."""
        racing = self._random.random() < race_share
        thread = f"t{sum(map(len, self._answered.values())) // _THREAD_TURNS}"
        earlier, written = [*self._answered.setdefault(thread, [])], self._written
        replicas = self._random.sample(REPLICAS, 2 if racing else 1)
        facts = [f"{self.name}n{self._sent + n}" for n in range(len(replicas))]
        self._sent, self._written = self._sent + len(facts), None
        sent = list(zip(replicas, facts, strict=True))
        turns = await asyncio.gather(*(self._post(r, f"api/threads/{thread}", f) for r, f in sent))
        saw_both = False
        for (replica, fact), turn in zip(sent, turns, strict=True):
            if not turn:
                continue
            self._answered[thread].append(fact)
            if not turn["warnings"]:
                self._tally.healthy.add(replica)
            shown, case = json.loads(turn["reply"]), f"{fact} {turn['warnings']}"
            self._require_own(turn["reply"], case)
            self._tally.require("ordered", {*earlier} <= {*shown["thread"]}, case)
            saw_both |= {*facts} <= {*shown["thread"]}
            if racing:
                continue
            if any("Nothing could be recalled" in warning for warning in turn["warnings"]):
                self._tally.statuses["200 with a warning that recall failed"] += 1
            elif written and written[0] != replica:
                self._tally.require("fresh", written[1] in shown["memories"], case)
            if any(change["text"] == f"Latest parcel: {fact}" for change in turn["remembered"]):
                self._written = replica, fact
        if racing:
            self._tally.require("raced", saw_both or not all(turns), " ".join(facts))
        if not any(turns):
            await asyncio.sleep(1)

    async def audit(self) -> None:
        memories = await self._get("memories?status=all")
        self._require_own(json.dumps(memories), f"{self.name}'s memories")
        stored = Counter[str]()
        for memory in memories:
            stored[memory["text"]] += memory["confirmations"]
        answered = {fact for facts in self._answered.values() for fact in facts}
        for fact in (f"{self.name}n{n}" for n in range(self._sent)):
            times = stored[f"Ordered {fact}"]
            self._tally.require("stored", (fact in answered) <= times <= 1, f"{fact} {times} times")
        threads = {thread["id"] for thread in await self._get("threads")}
        for thread, facts in self._answered.items():
            entries = await self._get(f"threads/{thread}") if thread in threads else []
            said = FACT.findall(" ".join(e["text"] for e in entries if e["role"] == "user"))
            for fact in facts:
                self._tally.require("logged", said.count(fact) == 1, fact)

    def _require_own(self, text: str, case: str) -> None:
        owners = {fact.partition("n")[0] for fact in FACT.findall(text)}
        self._tally.require("private", owners <= {self.name}, case)

    async def _post(self, replica: str, thread: str, fact: str) -> Any:
        began, url = time.perf_counter(), f"{self._cluster.url(replica)}/{thread}/messages"
        self._tally.running.add(began)
        try:
            response = await self.http.post(url, json={"text": f"I ordered the parcel {fact}."})
        except httpx.TransportError:
            self._tally.statuses["no answer"] += 1
            return None
        finally:
            self._tally.running.discard(began)
        self._tally.statuses[str(response.status_code)] += 1
        if not response.is_success:
            return None
        self._tally.seconds.append(time.perf_counter() - began)
        return response.json()

    async def _get(self, path: str) -> Any:
        url = f"{self._cluster.url(self._random.choice(REPLICAS))}/api/{path}"
        return (await self.http.get(url)).raise_for_status().json()
