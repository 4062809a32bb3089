"""`make bench`: each figure stands beside that of a peer, measured in the same run."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from evals.bench import conversation
from evals.bench.exchanges import exchanges
from evals.bench.growth import growth
from evals.bench.resident import resident
from evals.bench.search import search
from evals.bench.turns import LOCAL, OURS, PEERS, turns


def main(
    only: Annotated[list[str] | None, typer.Argument(help="Default: all but peers.")] = None,
    postgres: Annotated[str, typer.Option(envvar="TEST_POSTGRES_URL", help="With pgvector.")] = "",
    redis: Annotated[str, typer.Option(envvar="TEST_REDIS_URL", help="For the hot cache.")] = "",
    chat: Annotated[
        Path | None, typer.Option(exists=True, help="A chat to play in first-token and peers.")
    ] = None,
) -> None:
    """Run resident, growth, search, exchanges, first-token or peers. Most need Postgres."""
    played = conversation.read(chat) if chat else conversation.made_up(150)
    if len(played) < 10:
        raise typer.BadParameter("the chat needs at least 10 exchanges")
    benchmarks: dict[str, Callable[[], None]] = {
        # First, since it reads the process's peak, which never falls.
        "resident": lambda: asyncio.run(resident()),
        "growth": lambda: asyncio.run(growth()),
        "search": lambda: asyncio.run(search(postgres, redis)),
        "exchanges": lambda: asyncio.run(exchanges(postgres)),
        "first-token": lambda: turns(postgres, played, OURS | LOCAL),
        "peers": lambda: turns(postgres, played, OURS | PEERS),
    }
    chosen = only or list(benchmarks)[:-1]
    if unknown := set(chosen) - benchmarks.keys():
        raise typer.BadParameter(f"{unknown.pop()} is not one of {', '.join(benchmarks)}")
    for name in sorted(chosen, key=list(benchmarks).index):
        if name not in {"growth", "resident"} and not postgres:
            raise typer.BadParameter(f"{name} needs a Postgres with pgvector in TEST_POSTGRES_URL")
        print(f"\n## {name}\n", flush=True)
        benchmarks[name]()


typer.run(main)
