"""`doctor`: try each part for real, and say how to mend what fails."""

import asyncio

import typer

from app.cli.output import say


def doctor() -> None:
    """Try the database, model, structured output, embedder and indexes."""
    from graph.diagnosis import diagnose
    from settings import load_settings

    async def report() -> bool:
        healthy = True
        async for name, ok, detail in diagnose(load_settings()):
            say(f"{'ok  ' if ok else 'FAIL'}  {name}: {detail}")
            healthy &= ok
        return healthy

    raise typer.Exit(0 if asyncio.run(report()) else 1)
