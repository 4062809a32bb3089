"""How well the configured model remembers: python -m evals.quality [FILE ... | BEAM_FOLDER ...]"""

import argparse
import asyncio
import re
import sys
import uuid
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec
from langchain_core.callbacks import UsageMetadataCallbackHandler
from langchain_core.messages import BaseMessage
from pydantic import SecretStr

from errors import BadInput, RecollectError, describe
from evals import beam
from graph.agent import Agent, open_agent
from memory.record import Memory
from settings import Settings, load_settings

SCENARIOS = sorted(Path(__file__).with_name("scenarios").glob("*.yaml"))
_WORK = Path(".recollect/beam")
_STATUS = {
    "remembered": "current",
    "replaced": "replaced",
    "held": "held",
    "retracted": "retracted",
}


class Scenario(msgspec.Struct, forbid_unknown_fields=True):
    """What one new user says, and regexes, which ignore case, for what memory should then hold.

    Each regex in `remembered`, `replaced`, `held` and `retracted` must match a memory with that
    status. None in `absent` may match any memory or its quote. `prompted` and `not_prompted` test
    the prompt for the last reply. `at_most` limits the number of current memories.
    """

    name: str
    threads: Annotated[list[list[str]], msgspec.Meta(min_length=1)]
    remembered: list[str] = []
    replaced: list[str] = []
    held: list[str] = []
    retracted: list[str] = []
    absent: list[str] = []
    prompted: list[str] = []
    not_prompted: list[str] = []
    at_most: int | None = None

    def __post_init__(self) -> None:
        patterns = [*self.remembered, *self.replaced, *self.held, *self.retracted, *self.absent]
        patterns += [*self.prompted, *self.not_prompted]
        if not patterns and self.at_most is None:
            raise ValueError(f"{self.name!r} expects nothing")
        for pattern in patterns:
            re.compile(pattern)


class Meter(UsageMetadataCallbackHandler):
    calls = 0
    last_prompt = ""
    """What the chat model was last sent for a reply."""

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], **options: Any
    ) -> None:
        self.calls += 1
        if (options.get("metadata") or {}).get("langgraph_node") == "respond":
            self.last_prompt = "\n".join(message.text for message in messages[0])

    def __str__(self) -> str:
        read = sum(usage["input_tokens"] for usage in self.usage_metadata.values())
        written = sum(usage["output_tokens"] for usage in self.usage_metadata.values())
        return f"{self.calls} model calls, {read:,} tokens in, {written:,} tokens out"


def load(path: Path) -> list[Scenario]:
    try:
        scenarios = msgspec.yaml.decode(path.read_bytes(), type=list[Scenario])
    except (OSError, msgspec.DecodeError, re.error) as error:
        raise BadInput(f"{path} cannot be used. {describe(error)}") from None
    if not scenarios:
        raise BadInput(f"{path} holds no scenarios.")
    return scenarios


def misses(scenario: Scenario, memories: Sequence[Memory], prompt: str) -> list[str]:
    """Each expectation that the memories, of every status, or the last prompt do not meet."""
    found = [
        f"not {expected}: {pattern}"
        for expected, status in _STATUS.items()
        for pattern in getattr(scenario, expected)
        if not any(re.search(pattern, m.text, re.I) for m in memories if m.status == status)
    ]
    found += [
        f"not absent: {pattern}"
        for pattern in scenario.absent
        if any(re.search(pattern, text, re.I) for m in memories for text in (m.text, m.quote))
    ]
    flags = re.IGNORECASE | re.MULTILINE
    found += [f"not prompted: {p}" for p in scenario.prompted if not re.search(p, prompt, flags)]
    found += [f"prompted: {p}" for p in scenario.not_prompted if re.search(p, prompt, flags)]
    current = sum(m.status == "current" for m in memories)
    if scenario.at_most is not None and current > scenario.at_most:
        found.append(f"{current} current memories, expected at most {scenario.at_most}")
    return found


async def play(agent: Agent, scenario: Scenario, meter: Meter) -> tuple[str, list[str]]:
    """The verdict (pass, fail or error) and its reasons."""
    user = uuid.uuid4().hex
    try:
        for number, thread in enumerate(scenario.threads):
            for text in thread:
                await agent.chat(text, user_id=user, thread_id=str(number), callbacks=[meter])
    except RecollectError as error:
        return "error", [describe(error)]
    # Otherwise a model that never answers would pass every scenario that expects an absence.
    if unwritten := await agent.memory(user).queue.pending():
        return "error", [unwritten[0].error]
    memories = await agent.memory(user).list(status="all")
    if reasons := misses(scenario, memories, meter.last_prompt):
        return "fail", [*reasons, *(f"has ({m.status}): {m.text[:100]!r}" for m in memories)]
    return "pass", []


async def report(agent: Agent, files: Sequence[Path]) -> None:
    suites = {path: load(path) for path in files}
    meter, verdicts = Meter(), {path: Counter[str]() for path in files}
    for path, scenarios in suites.items():
        for scenario in scenarios:
            verdict, reasons = await play(agent, scenario, meter)
            verdicts[path][verdict] += 1
            print(f"{verdict:6}{scenario.name}", *reasons, sep="\n        ", flush=True)
    print()
    for name, counts in [*verdicts.items(), (Path("all"), sum(verdicts.values(), Counter[str]()))]:
        passed, total = counts["pass"], counts.total()
        print(
            f"{name.stem}: {passed}/{total} pass ({passed / total:.0%}), {counts['error']} errors"
        )
    print(meter)


def isolated(settings: Settings) -> Settings:
    """The same models and limits, with nothing written to the deployment's own databases."""
    return settings.model_copy(
        update={
            "database_url": SecretStr("memory://"),
            "vector_index": SecretStr("local"),
            **dict.fromkeys(["store_url", "cache_url", "graph_url"]),
        }
    )


async def run_beam(settings: Settings, folders: Sequence[Path], work: Path, dry_run: bool) -> None:
    """Score BEAM's chats, with the memories and the answers kept in the folder `work`."""
    chats, clock = beam.read_chats(folders), beam.Clock()
    settings = isolated(settings).model_copy(update={"database_url": None, "data_dir": work})
    async with open_agent(settings, clock=clock) as agent:
        assert agent.model
        run = beam.Run(agent, agent.model, clock, work / "answers.json")
        calls = await run.count_calls(chats)
        jobs = ", ".join(f"{count:,} for {job}" for job, count in calls.items())
        print(f"About {sum(calls.values()):,} model calls are left: {jobs}.", flush=True)
        if not dry_run:
            for chat in chats:
                await run.play(chat)
            run.report(chats)


async def main(
    settings: Settings, files: Sequence[Path], work: Path = _WORK, dry_run: bool = False
) -> None:
    if not settings.model:
        raise BadInput("This measures a model: set MODEL, and OPENAI_API_KEY or OPENAI_BASE_URL.")
    if any(map(Path.is_dir, files)):
        return await run_beam(settings, files, work, dry_run)
    if dry_run:
        raise BadInput("--dry-run goes with a folder of BEAM's.")
    async with open_agent(isolated(settings)) as agent:
        await report(agent, files)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=SCENARIOS, metavar="PATH")
    parser.add_argument("--work", type=Path, default=_WORK, help="where a BEAM run keeps progress")
    parser.add_argument("--dry-run", action="store_true", help="only count BEAM's model calls")
    given = parser.parse_args()
    try:
        asyncio.run(main(load_settings(), given.files, given.work, given.dry_run))
    except RecollectError as error:
        sys.exit(str(error))
