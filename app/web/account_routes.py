"""A user as a whole: who they are, and their data going out, coming in and being erased."""

import asyncio

from fastapi import APIRouter, Request, Response

from app.web.access import Access, Caller
from app.web.memory_routes import add
from errors import BadInput
from memory.admin.exporting import export_user
from memory.admin.import_format import read_lines
from memory.admin.importing import Imported, import_lines
from memory.record import Memory
from memory.storage.user_store import Json

router = APIRouter(tags=["account"])

_OWNER_LINES = 1000


@router.get("/me")
async def me(access: Caller, request: Request) -> Json:
    """`user` is who signed in, whichever user an operator is reviewing."""
    model = access.agent.parts.model
    return {
        "user": access.identity.user,
        "operator": access.identity.operator,
        "auth": request.app.state.tokens.required,
        "model": model and getattr(model, "model_name", type(model).__name__),
        "kinds": list(access.memory.system.kinds),
    }


@router.get("/export")
async def export(access: Caller) -> Response:
    """JSON Lines: memories of every status, and threads."""
    return Response(
        "".join([line async for line in export_user(access.memory, threads=True)]),
        headers={"Content-Disposition": 'attachment; filename="memories.jsonl"'},
        media_type="application/x-ndjson",
    )


@router.post("/import")
async def import_memories(access: Caller, request: Request) -> Imported:
    """JSON Lines of one user. An operator's are kept whole; anyone else's are reviewed texts."""
    memory, lines = access.memory, (await request.body()).splitlines()
    batches = await asyncio.to_thread(read_lines, lines, memory.system)
    if None in batches or len(batches.keys() - {""}) > 1:
        raise BadInput("The file holds playbooks or several users. Import it with the CLI.")
    if access.identity.operator:
        return await import_lines(memory.system, memory.shelf.store, lines, user_id=memory.user_id)
    return await _add_each(access, [m for b in batches.values() for m in b.memories.values()])


@router.post("/erase", status_code=204)
async def erase(access: Caller) -> None:
    await access.agent.erase(access.memory.user_id)


async def _add_each(access: Access, memories: list[Memory]) -> Imported:
    """A file can claim any status, source or history, so only its words are taken."""
    if len(memories) > _OWNER_LINES:
        raise BadInput(f"Only an operator may import more than {_OWNER_LINES:,} memories at once.")
    result, now = Imported(users=[access.memory.user_id]), access.memory.system.clock()
    known = {memory.text for memory in await access.memory.list(status="all")}
    for memory in memories:
        if memory.text in known or memory.status not in {"current", "held"} or memory.expired(now):
            result.skipped += 1
            continue
        try:
            known.add((await add(access, memory.text, memory.kind, memory.field)).text)
            result.added += 1
        except BadInput as error:
            result.warnings.append(f"A line was left out. {error}")
    return result
