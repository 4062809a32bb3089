"""`tidy` and `reindex`."""

from dataclasses import asdict
from typing import Annotated

import typer

from app.cli.output import note, progress_bar, refuse, say, say_json, warn
from app.cli.session import AsJson, run

commands = typer.Typer()


@commands.command()
def tidy(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and change nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Finish pending work, age memories and prune checkpoints. Safe beside live chats."""
    report = run(lambda agent: agent.tidy(dry_run=dry_run), models=not dry_run)
    if dry_run:
        note("A dry run: nothing was changed.")
    if as_json:
        say_json(asdict(report))
    else:
        for name, count in asdict(report).items():
            if name != "warnings":
                say(f"{name.replace('_', ' ')}: {count}")
    for warning in report.warnings:
        warn(warning)
    raise typer.Exit(1 if report.warnings else 0)


@commands.command()
def reindex(
    old_transcripts: Annotated[
        bool,
        typer.Option(
            "--old-transcripts",
            help="Also let format 1 transcripts be recalled, private and forgotten words included.",
        ),
    ] = False,
    cues: Annotated[
        bool, typer.Option("--cues", help="First have the model write the missing cues.")
    ] = False,
    gists: Annotated[
        bool, typer.Option("--gists", help="First reflect on older and imported chats.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="With --cues or --gists: only count the model calls.")
    ] = False,
) -> None:
    """Embed what the present embedder has not, and rebuild other indexes. It can be resumed."""
    if dry_run and not (cues or gists):
        refuse("--dry-run goes with --cues or --gists.")
    if cues:
        calls = run(lambda agent: agent.engine.count_cue_calls())
        say(f"Model calls needed for the missing cues: {calls}.")
    if gists:
        calls = run(lambda agent: agent.engine.count_gist_calls())
        say(f"Model calls needed for the missing gists: {calls}.")
    if dry_run:
        return
    if gists:
        with progress_bar("Writing gists") as progress:
            read = run(lambda agent: agent.engine.add_gists(progress), models=True)
        say(f"Reflected on {read} exchanges.")
    if cues:
        with progress_bar("Writing cues") as progress:
            cued = run(lambda agent: agent.engine.add_cues(progress), models=True)
        say(f"Added cues to {cued} memories.")
    with progress_bar("Reindexing") as progress:
        done = run(lambda agent: agent.engine.reindex(progress))
    say(f"Embedded {done} memories.")
    if old_transcripts:
        done = run(lambda agent: agent.engine.index_old_transcripts())
        say(f"{done} old exchanges can be recalled.")
