"""Looking after memories: the review queue, and a forgotten memory's words in threads."""

from contextlib import suppress
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict

from app.web.access import Caller, operator
from errors import NotFound
from graph.forgetting import forget_everywhere
from memory import Json

router = APIRouter(tags=["review"])


class Choice(BaseModel):
    model_config = ConfigDict(extra="forbid")

    keep: list[str] = []
    """Those of the `sentences` that must stay."""
    also: list[str] = []
    """Those of the `similar` sentences that must go too."""


@router.get("/queue")
async def read_queue(
    access: Caller,
    everyone: Annotated[bool, Query(description="For operators: the whole tenant's.")] = False,
    type_: Annotated[Literal["", "held", "failed", "paused"], Query(alias="type")] = "",
    limit: Annotated[int, Query(ge=0, le=200)] = 50,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> Json:
    """Held memories, failed writes and paused turns, the oldest first, and a count of each."""
    if everyone:
        await operator(access)
    memory = None if everyone else access.memory
    queue = await access.engine.review_queue(memory, type_=type_, limit=limit, offset=offset)
    for item in queue["items"]:
        if item["type"] == "paused":
            item["interrupts"] = []
            with suppress(NotFound):  # its thread has just been deleted
                item["interrupts"] = await access.agent.interrupts(
                    user_id=item["user"], thread_id=item["thread"], tenant=access.identity.tenant
                )
    others = {item["user"] for item in queue["items"]} - {"", access.user} if everyone else set()
    for user in sorted(others):
        await access.engine.user(user).note_access("listed", "read_queue")
    return queue


@router.delete("/failed/{failed_id}", status_code=204)
async def discard_failed(failed_id: str, access: Caller) -> None:
    await access.engine.discard_failed(access.memory, failed_id)


@router.get("/memories/{memory_id}/mentions")
async def list_mentions(
    memory_id: str,
    access: Caller,
    similar: Annotated[
        bool, Query(description="Also other memories, and what only shares a rare word.")
    ] = False,
) -> list[Json]:
    """The sentences in the user's threads that repeat a memory."""
    places = await (await access.engine.mentions(access.memory, memory_id)).find()
    return [place for place in places if similar or ("thread" in place and place["sentences"])]


@router.post("/memories/{memory_id}/forget-everywhere", status_code=204)
async def forget_with_mentions(
    memory_id: str, access: Caller, choice: Choice | None = None
) -> None:
    """Forget a memory, and cut those sentences out of the threads and other memories' quotes."""
    await forget_everywhere(access.agent, access.memory, memory_id, **dict(choice or Choice()))
