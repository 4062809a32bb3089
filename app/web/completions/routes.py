"""The agent as an OpenAI-compatible model, for chat clients and the openai SDK."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request, Response

from about import NAME
from app.web.access import admit, caller
from app.web.completions.replies import Answer, Tokens, WithOpenAIErrors, streamed, whole
from app.web.completions.request import ClientHeaders, CompletionRequest, read_chat
from app.web.completions.tasks import TASK_MODEL, do_task, is_task
from app.web.completions.turns import ClientTurn
from app.web.live_turns import LiveTurn
from app.web.logs import NodeCosts
from errors import BadInput, NotFound
from memory import Json

router = APIRouter(prefix="/v1", tags=["openai"], route_class=WithOpenAIErrors)

_MODELS = {
    id_: {"id": id_, "object": "model", "created": 0, "owned_by": NAME}
    for id_ in (NAME, TASK_MODEL)
}


@router.get("/models", dependencies=[Depends(caller)])
async def list_models() -> Json:
    return {"object": "list", "data": list(_MODELS.values())}


@router.get("/models/{model:path}", dependencies=[Depends(caller)])
async def read_model(model: str) -> Json:
    if model not in _MODELS:
        raise NotFound(f"There is no model {model[:40]!r}. The models are {' and '.join(_MODELS)}.")
    return _MODELS[model]


async def _outliving() -> AsyncIterator[list[asyncio.Task[Answer]]]:
    """Keep a request open until its turn ends, even with the client gone, so that SIGTERM waits."""
    answers: list[asyncio.Task[Answer]] = []
    try:
        yield answers
    finally:
        await asyncio.gather(*answers, return_exceptions=True)


@router.post("/chat/completions")
async def complete_chat(
    body: CompletionRequest,
    request: Request,
    client: Annotated[ClientHeaders, Header()],
    outliving: Annotated[list[asyncio.Task[Answer]], Depends(_outliving)],
    user: str = "",
    tenant: str | None = None,
    spaces: Annotated[tuple[str, ...], Query()] = (),
) -> Response:
    """Answer the chat's new messages. The history and the headers say which thread they are in."""
    user = user or client.user or body.user or body.safety_identifier or ""
    access = await admit(request, user, tenant, spaces)
    if not access.user:
        raise BadInput(
            "A service must name the user, in the `user` field. In Open WebUI, give the "
            "connection the header X-OpenWebUI-User-Id, with the value {{USER_ID}}."
        )
    access.speaker()  # refuses an operator who names someone else
    chat, tokens, costs, live = read_chat(body.messages), Tokens(), NodeCosts(), LiveTurn()
    request.state.nodes = costs.nodes

    def on_token(token: str) -> None:
        live.tokens.append(token)
        tokens.put_nowait(token)

    async def stop_if_the_client_leaves() -> None:
        """Closing the connection is this protocol's Stop."""
        while (await request.receive())["type"] != "http.disconnect":
            pass
        live.stop.set()

    async def answer() -> Answer:
        state = request.app.state
        if await is_task(body, client, access, state.task_model_callers):
            async with access.memory.counting_calls():
                reply = await do_task(access.agent, body)
            tokens.put_nowait(reply.text)
            usage = reply.usage_metadata or {"input_tokens": 0, "output_tokens": 0}
            return Answer(reply.text, usage["input_tokens"], usage["output_tokens"])
        streaming = on_token if body.stream else None
        listening = asyncio.create_task(stop_if_the_client_leaves())
        try:
            return await ClientTurn(
                access, client, chat, state.turns, live, costs, streaming
            ).answer()
        finally:
            listening.cancel()

    answering = asyncio.create_task(answer())
    answering.add_done_callback(lambda _: tokens.put_nowait(None))
    outliving.append(answering)
    if not body.stream:
        return whole(await asyncio.shield(answering), body.model)
    with_usage = bool((body.stream_options or {}).get("include_usage"))
    return await streamed(answering, tokens, body.model, with_usage=with_usage)
