"""What belongs to the whole team: the list of users, and the playbooks."""

from fastapi import APIRouter, Request

from app.web.access import Caller, Operator
from memory import Json

router = APIRouter(tags=["team"])


@router.get("/users")
async def list_users(access: Operator) -> list[str]:
    return await access.agent.engine.users()


@router.get("/playbooks")
async def list_playbooks(access: Caller) -> list[Json]:
    return [playbook.to_json() for playbook in await access.agent.playbooks.all()]


@router.put("/playbooks")
async def load_playbooks(access: Operator, request: Request) -> list[Json]:
    """The body is a YAML list. A playbook of the same name is overwritten, and the rest stay."""
    loaded = await access.agent.playbooks.load(await request.body())
    return [playbook.to_json() for playbook in loaded]


@router.delete("/playbooks/{playbook_id}", status_code=204)
async def remove_playbook(playbook_id: str, access: Operator) -> None:
    await access.agent.playbooks.remove(playbook_id)
