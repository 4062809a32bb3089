"""What a turn costs in model calls, tokens, CPU and waiting, beside a one-node graph or peers."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from evals.bench.conversation import Exchange
from evals.bench.fixtures import scratch_database
from evals.bench.provider import Provider, serving

Row = tuple[str, dict[str, Any]]
"""The name of a system in player.py, and its settings."""

OURS: dict[str, Row] = {
    "One node, no memory": ("floor", {}),
    "Recollect": ("recollect", {}),
    "Recollect, `EXTRACT_EVERY=5`": ("recollect", {"extract_every": 5}),
}
LOCAL: dict[str, Row] = {"Recollect, `EMBEDDINGS=local`": ("recollect", {"embeddings": "local"})}
PEERS: dict[str, Row] = {"mem0": ("mem0", {}), "langmem": ("langmem", {})}

_PEER_PACKAGES = (
    "mem0ai==2.2.1,langmem==0.0.30,langchain-openai,langgraph-checkpoint-postgres,"
    "psycopg[binary],psycopg-pool,orjson"
)
_WARMING = 5  # the first turns load libraries and models, and their CPU is not counted
_PAUSE = 0.03  # seconds after a turn, for its background work


@dataclass
class _Player:
    provider: Provider
    process: subprocess.Popen[str]
    began: list[float] = field(default_factory=list)
    cpu: list[float] = field(default_factory=list)

    def play(self, exchange: Exchange) -> None:
        print(json.dumps([exchange.thread, exchange.user]), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline() if self.process.stdout else ""
        if not line:
            raise RuntimeError("A system stopped. Its error is above.")
        began, cpu = json.loads(line)
        self.began.append(began)
        self.cpu.append(cpu)

    def finish(self) -> list[str]:
        """End the process, and return the cells of its row."""
        memories, cpu = json.loads(self.process.communicate()[0])
        provider, count = self.provider, len(self.began)
        waits = [b - a for a, b in zip(self.began, provider.replies_asked_at, strict=True)]
        return [
            str(memories),
            f"{(provider.calls.total() - provider.calls['reply']) / count:.2f}",
            f"{(provider.tokens.total() - provider.tokens['reply']) // count:,}",
            f"{provider.tokens['reply'] // count:,}",
            f"{1000 * (cpu - self.cpu[_WARMING - 1]) / (count - _WARMING):.0f}",
            f"{1000 * median(waits):.1f}",
        ]


def turns(server: str, exchanges: list[Exchange], rows: dict[str, Row]) -> None:
    """The systems take turns, so that noise on the machine falls on all alike."""
    with ExitStack() as stack:
        players = {
            name: stack.enter_context(_started(server, exchanges, *row))
            for name, row in rows.items()
        }
        for exchange in exchanges:
            for player in players.values():
                player.play(exchange)
                time.sleep(_PAUSE)
        print("| For each turn | Memories in all | Memory calls | Their input tokens |", end="")
        print(" The reply's input tokens | CPU, ms | Wait before the reply's call, ms |")
        print("|---" * 7 + "|")
        for name, player in players.items():
            print(f"| {name} | {' | '.join(player.finish())} |", flush=True)


@contextmanager
def _started(
    server: str, exchanges: list[Exchange], system: str, settings: dict[str, Any]
) -> Iterator[_Player]:
    provider, python = Provider(system, exchanges), [sys.executable]
    if system in PEERS:
        uv = [os.environ.get("UV", "uv"), "run", "--quiet", "--no-project", "--isolated"]
        python = [*uv, "--python", sys.executable, "--with", _PEER_PACKAGES, "python"]
    with scratch_database(server) as url, serving(provider) as base, TemporaryDirectory() as folder:
        environment = {
            **os.environ,
            "OPENAI_BASE_URL": base,
            "OPENAI_API_BASE": base,
            "OPENAI_API_KEY": "unused",
            "OPENROUTER_API_KEY": "",  # mem0 would use it
            "LANGSMITH_TRACING": "false",
            "LANGCHAIN_TRACING_V2": "false",
            "MEM0_TELEMETRY": "false",
            "MEM0_DIR": folder,
        }
        options = {**settings, "openai_base_url": base} if system == "recollect" else {}
        with subprocess.Popen(
            [*python, "-m", "evals.bench.player", system, url, json.dumps(options)],
            cwd=Path(__file__).parents[2],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            yield _Player(provider, process)
