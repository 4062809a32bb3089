"""Memory without the chat, for an app that has an agent of its own."""

from datetime import date
from typing import Any

from fastapi import APIRouter, Depends, Request
from pydantic import BaseModel, ConfigDict

from app.web.access import Caller
from errors import BadInput
from memory import MAX_MESSAGE, Json, checked, checked_timezone


async def _no_space(request: Request) -> None:
    """Other routes take ?space=. Ignoring it here would use a user's memory in a space's place."""
    if "space" in request.query_params:
        raise BadInput("To recall a space too, use ?spaces=. To add to one, use POST memories.")


router = APIRouter(tags=["your app"], dependencies=[Depends(_no_space)])


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str
    previous: str = ""
    timezone: str | None = None


class Topic(BaseModel):
    model_config = ConfigDict(extra="forbid")

    topic: str = ""
    since: date | None = None
    until: date | None = None


class History(BaseModel):
    # A user id in the body must be refused, or the messages would be kept for the wrong user.
    model_config = ConfigDict(extra="forbid")

    messages: str | list[dict[str, Any]]
    thread: str | None = None
    private: bool = False
    timezone: str | None = None
    name: str | None = None


@router.post("/recall")
async def recall(question: Question, access: Caller) -> Json:
    """`text` is a block for your prompt. `memories` are the standing and the relevant ones."""
    found = await access.memory.recall(
        checked(question.text, "text", MAX_MESSAGE),
        previous=question.previous,
        timezone=checked_timezone(question.timezone),
    )
    return {
        "text": found.text,
        "memories": found.memories,
        "left_out": found.left_out,
        "warnings": found.warnings,
    }


@router.post("/recall-more")
async def recall_more(wanted: Topic, access: Caller) -> Json:
    """About 2,500 tokens of memories and past exchanges on a topic or a period, oldest first."""
    found = await access.memory.recall_more(wanted.topic, since=wanted.since, until=wanted.until)
    return {
        "text": found.text,
        "memories": sorted([*found.memories, *found.background], key=lambda m: m["said"]),
        "conversations": found.conversations,
        "left_out": found.left_out,
        "warnings": found.warnings,
    }


@router.get("/overview")
async def overview(access: Caller) -> Json:
    """The `lines` that reflection last wrote about the user, and the time `at` which it did."""
    return await access.memory.dated_overview()


@router.delete("/overview", status_code=204)
async def clear_overview(access: Caller) -> None:
    await access.memory.clear_overview()


@router.post("/remember", status_code=202)
async def remember(history: History, access: Caller) -> Json:
    """The messages are saved before the answer, and extracted from afterwards."""
    access.speaker()  # an operator may not put words in another user's mouth
    await access.memory.remember(
        history.messages,
        history.thread,
        private=history.private,
        timezone=history.timezone,
        name=history.name,
    )
    return {"status": "accepted"}
