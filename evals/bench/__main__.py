"""`make bench`: each figure is a ratio to a peer measured in the same run."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Annotated

import typer

from evals.bench.exchanges import exchanges
from evals.bench.first_token import first_token
from evals.bench.growth import growth
from evals.bench.resident import resident
from evals.bench.search import search


def main(
    only: Annotated[list[str] | None, typer.Argument(help="Default: all five.")] = None,
    postgres: Annotated[str, typer.Option(envvar="TEST_POSTGRES_URL", help="With pgvector.")] = "",
    redis: Annotated[str, typer.Option(envvar="TEST_REDIS_URL", help="For the hot cache.")] = "",
) -> None:
    """Run resident, growth, search, exchanges and first-token. The last three need Postgres."""
    benchmarks: dict[str, Callable[[], Coroutine[None, None, None]]] = {
        "resident": resident,  # first, since it reads the process's peak, which never falls
        "growth": growth,
        "search": lambda: search(postgres, redis),
        "exchanges": lambda: exchanges(postgres),
        "first-token": lambda: first_token(postgres),
    }
    chosen = only or list(benchmarks)
    if unknown := set(chosen) - benchmarks.keys():
        raise typer.BadParameter(f"{unknown.pop()} is not one of {', '.join(benchmarks)}")
    for name in sorted(chosen, key=list(benchmarks).index):
        if name not in {"growth", "resident"} and not postgres:
            raise typer.BadParameter(f"{name} needs a Postgres with pgvector in TEST_POSTGRES_URL")
        print(f"\n## {name}\n", flush=True)
        asyncio.run(benchmarks[name]())


typer.run(main)
