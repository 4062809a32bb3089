"""Answer accuracy on BEAM, a public benchmark of long chats.

docs/reference/evaluation.md has the method.
"""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from math import ceil
from pathlib import Path
from statistics import fmean
from typing import Any

import msgspec
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage, SystemMessage

from errors import BadInput, Unavailable, describe
from graph.agent import Agent
from memory import as_data, call_model
from memory.reflection.reflector import EXCHANGES_IN_A_CALL
from memory.writing.extractor import Unreadable

_JUDGE = (
    "You grade an assistant's answer against one criterion. Judge by meaning, not by wording. "
    "Reply with one word: YES if the answer meets the criterion, PARTLY if it meets a part of it, "
    "and otherwise NO."
)
_SCORES = {"YES": 1.0, "PARTLY": 0.5, "NO": 0.0}
_PLAN_MARK = re.compile(r"\s*->->.{0,20}$")  # the place in the plan that generated the message


class _Message(msgspec.Struct):
    role: str
    content: str
    time_anchor: str | None = None


class _Batch(msgspec.Struct):
    turns: list[list[_Message]]


class Question(msgspec.Struct):
    question: str
    rubric: list[str]


@dataclass
class Chat:
    name: str
    threads: list[tuple[datetime, list[tuple[str, str]]]]
    """For each of the published batches, its date and its messages."""
    questions: dict[str, Question]
    """By the ability that it tests and its number, such as "summarization 1"."""


class Clock:
    """The chat's own time, so that "today" and the memories' dates are those of the story."""

    now = datetime(2024, 1, 1, tzinfo=UTC)

    def __call__(self) -> datetime:
        return self.now


def read_chats(folders: Sequence[Path]) -> list[Chat]:
    """Read every chat under the folders, such as BEAM/chats/100K or BEAM/chats/100K/1."""
    paths = sorted({path for folder in folders for path in folder.resolve().rglob("chat.json")})
    if not paths:
        raise BadInput("No chat.json was found. Give a folder of BEAM's, such as chats/100K/1.")
    return [_read_chat(path.parent) for path in paths]


def _read_chat(folder: Path) -> Chat:
    try:
        batches = msgspec.json.decode((folder / "chat.json").read_bytes(), type=list[_Batch])
        probes = (folder / "probing_questions" / "probing_questions.json").read_bytes()
        by_ability = msgspec.json.decode(probes, type=dict[str, list[Question]])
        threads, day = [], Clock.now
        for batch in batches:
            messages = [message for turn in batch.turns for message in turn]
            if anchor := next((m.time_anchor for m in messages if m.time_anchor), None):
                day = datetime.strptime(anchor, "%B-%d-%Y").replace(hour=9, tzinfo=UTC)
            threads.append((day, [(m.role, _PLAN_MARK.sub("", m.content)) for m in messages]))
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise BadInput(f"{folder} is not a BEAM chat. {describe(error)}") from None
    questions = {
        f"{ability} {number}": question
        for ability, asked in by_ability.items()
        for number, question in enumerate(asked, 1)
    }
    return Chat(f"{folder.parent.name}/{folder.name}", threads, questions)


class Run:
    """The agent's database and a file of answers hold all progress, so a run can be resumed."""

    def __init__(self, agent: Agent, judge: BaseChatModel, clock: Clock, answers: Path) -> None:
        self._agent, self._judge, self._clock, self._path = agent, judge, clock, answers
        self._results: dict[str, Any] = json.loads(answers.read_bytes()) if answers.exists() else {}

    async def count_calls(self, chats: Sequence[Chat]) -> dict[str, int]:
        """The calls that are still to be made, by job."""
        calls = dict.fromkeys(["extraction", "reflection", "answer", "judging"], 0)
        for chat in chats:
            for number, (_, messages) in enumerate(chat.threads):
                left = messages[await self._logged(chat, number) :]
                exchanges = sum(role == "user" for role, _ in left)
                calls["extraction"] += exchanges
                if self._agent.settings.reflect:
                    calls["reflection"] += ceil(exchanges / EXCHANGES_IN_A_CALL)
            for key, question in chat.questions.items():
                result = self._results.get(f"{chat.name} {key}", {})
                calls["answer"] += not result
                calls["judging"] += len({*question.rubric} - {*result.get("scores", ())})
        return calls

    async def play(self, chat: Chat) -> None:
        """Remember the chat with its recorded replies, and then ask and judge its questions."""
        memory = self._agent.memory(chat.name)
        for number, (day, messages) in enumerate(chat.threads):
            for end in range(await self._logged(chat, number) + 1, len(messages) + 1):
                if end == len(messages) or messages[end][0] == "user":
                    self._clock.now = max(self._clock.now, day) + timedelta(minutes=1)
                    await memory.remember(messages[:end], thread=str(number))
                    await self._finish_extraction(chat)
            await self._finish_extraction(chat)
            try:
                await self._agent.engine.worker.reflector.reflect(memory.store)
            except Unreadable as error:  # the next reflection tries these exchanges again
                print(f"{chat.name}: {error}")
            print(f"{chat.name}: remembered {number + 1} of {len(chat.threads)}", flush=True)
        self._clock.now = max(day for day, _ in chat.threads) + timedelta(days=1)
        for key, question in chat.questions.items():
            await self._ask(chat, f"{chat.name} {key}", question)
        self._clock.now = Clock.now
        if failed := await memory.queue.pending():
            print(f"{chat.name}: the extractor's reply was unusable for {len(failed)} messages")

    def report(self, chats: Sequence[Chat]) -> None:
        """Print the share of rubric items that were met. One with no verdict counts as not met."""
        scores, unjudged = defaultdict(list), 0
        for chat in chats:
            for key, question in chat.questions.items():
                given = self._results[f"{chat.name} {key}"]["scores"]
                unjudged += len({*question.rubric} - {*given})
                if question.rubric:
                    score = fmean(given.get(item, 0) for item in question.rubric)
                    scores[key.rpartition(" ")[0]].append(score)
        scores["all"] = [score for each in scores.values() for score in each]
        print("\n| Answer accuracy, by rubric | Questions | % |\n|---|---|---|")
        for ability, each in scores.items():
            print(f"| {ability} | {len(each)} | {100 * fmean(each or [0]):.1f} |")
        print(f"\nRubric items with no readable verdict: {unjudged}. Answers: {self._path}")

    async def _logged(self, chat: Chat, number: int) -> int:
        threads = await self._agent.threads(chat.name).list()
        return next((int(t["messages"]) for t in threads if t["id"] == str(number)), 0)

    async def _finish_extraction(self, chat: Chat) -> None:
        """An outage stops the run, since a score without the memories would mean nothing."""
        await self._agent.engine.flush()
        queue = self._agent.memory(chat.name).queue
        for _ in range(self._agent.settings.write_attempts):
            for message in await queue.pending():
                if not message.failed:
                    await queue.retry(message.id)
        if waiting := [message for message in await queue.pending() if not message.failed]:
            raise Unavailable(f"{waiting[0].error} Run the command again to go on.")

    async def _ask(self, chat: Chat, key: str, question: Question) -> None:
        if key not in self._results:
            turn = await self._agent.chat(question.question, user_id=chat.name, remember=False)
            self._results[key] = {"question": question.question, "answer": turn.reply, "scores": {}}
            self._save()
        result = self._results[key]
        for item in (item for item in question.rubric if item not in result["scores"]):
            case = {"question": question.question, "answer": result["answer"], "criterion": item}
            prompt = [SystemMessage(_JUDGE), HumanMessage(as_data("case", [case]))]
            reply = await call_model(self._judge, prompt, self._agent.settings.model_timeout)
            if verdict := re.search(r"\b(YES|PARTLY|NO)\b", reply.text.upper()):
                result["scores"][item] = _SCORES[verdict[1]]
                self._save()

    def _save(self) -> None:
        draft = self._path.with_suffix(".part")
        draft.write_text(json.dumps(self._results, ensure_ascii=False, indent=1), "utf-8")
        draft.replace(self._path)
