"""A user or a space as a whole: their data going out, coming in and being erased."""

from collections.abc import AsyncIterator

from fastapi import APIRouter, Request, Response

from app.web.access import Caller, Space, UserOrSpace
from errors import BadInput
from memory import MAX_UPLOAD, Imported, Json

router = APIRouter(tags=["account"])


@router.get("/me")
async def me(access: Caller, request: Request) -> Json:
    """`user` is who signed in, whichever user an operator is reviewing."""
    model = access.agent.model
    return {
        "user": access.identity.user,
        "operator": access.identity.operator,
        "service": access.identity.service,
        "tenant": access.identity.tenant,
        "spaces": access.identity.spaces,
        "auth": request.app.state.tokens.required,
        "model": model and getattr(model, "model_name", type(model).__name__),
        "kinds": list(access.engine.kinds),
        "schemas": {
            name: {"schema": kind.json_schema(), "key": kind.key}
            for name, kind in access.engine.kinds.items()
            if kind.schema
        },
    }


@router.get("/export")
async def export(access: Caller, chosen: UserOrSpace, space: Space = None) -> Response:
    """JSON Lines: memories of every status, and threads."""
    if space is not None:
        return await download(access.engine.export_space(space))
    return await download(access.engine.export(chosen.user_id, threads=True))


@router.post("/import", max_body_size=MAX_UPLOAD)
async def import_memories(
    access: Caller,
    chosen: UserOrSpace,
    request: Request,
    space: Space = None,
    dry_run: bool = False,
    extract: bool = False,
) -> Imported:
    """Import one user's file. An operator's is kept as given, and anyone else's is reviewed.

    A `dry_run` only reports. With `extract`, its chats are queued for the extractor too.
    """
    if space is not None:
        raise BadInput("A file for a space is imported with the CLI.")
    body, review = await request.body(), not access.identity.operator
    return await access.engine.import_upload(
        body, user_id=chosen.user_id, review=review, extract=extract, dry_run=dry_run
    )


@router.post("/erase", status_code=204)
async def erase(access: Caller, chosen: UserOrSpace, space: Space = None) -> None:
    if space is not None:
        await access.engine.erase_space(space)
    else:
        await access.engine.erase(chosen.user_id)


async def download(lines: AsyncIterator[str]) -> Response:
    """Read whole before it is sent, so that a failure is an error and never a short file."""
    return Response(
        "".join([line async for line in lines]),
        headers={"Content-Disposition": 'attachment; filename="memories.jsonl"'},
        media_type="application/x-ndjson",
    )
