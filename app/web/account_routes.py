"""A user as a whole: who they are, and their data going out, coming in and being erased."""

from fastapi import APIRouter, Request, Response

from app.web.access import Caller
from memory import Imported, Json

router = APIRouter(tags=["account"])


@router.get("/me")
async def me(access: Caller, request: Request) -> Json:
    """`user` is who signed in, whichever user an operator is reviewing."""
    model = access.agent.model
    return {
        "user": access.identity.user,
        "operator": access.identity.operator,
        "auth": request.app.state.tokens.required,
        "model": model and getattr(model, "model_name", type(model).__name__),
        "kinds": list(access.memory.kinds),
    }


@router.get("/export")
async def export(access: Caller) -> Response:
    """JSON Lines: memories of every status, and threads."""
    lines = access.agent.engine.export(access.memory.user_id, threads=True)
    return Response(
        "".join([line async for line in lines]),
        headers={"Content-Disposition": 'attachment; filename="memories.jsonl"'},
        media_type="application/x-ndjson",
    )


@router.post("/import")
async def import_memories(access: Caller, request: Request) -> Imported:
    """JSON Lines of one user. An operator's are kept whole; anyone else's are reviewed texts."""
    body, review = await request.body(), not access.identity.operator
    return await access.agent.engine.import_upload(
        body, user_id=access.memory.user_id, review=review
    )


@router.post("/erase", status_code=204)
async def erase(access: Caller) -> None:
    await access.agent.erase(access.memory.user_id)
