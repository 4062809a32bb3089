"""What belongs to the whole team, or tenant: its users, spaces and playbooks."""

from fastapi import APIRouter, HTTPException, Request, Response

from app.web.access import Access, Caller, Operator
from app.web.account_routes import download
from memory import Json

router = APIRouter(tags=["team"])


@router.get("/users")
async def list_users(access: Operator) -> list[str]:
    return await access.engine.users()


@router.get("/spaces")
async def list_spaces(access: Caller) -> list[str]:
    """Those that the caller may read."""
    if access.identity.operator or access.identity.service:
        return await access.engine.spaces()
    return list(access.identity.spaces)


@router.get("/playbooks")
async def list_playbooks(access: Caller) -> list[Json]:
    return [playbook.to_json() for playbook in await access.engine.playbooks.all()]


@router.put("/playbooks")
async def load_playbooks(access: Operator, request: Request) -> list[Json]:
    """The body is a YAML list. A playbook of the same name is overwritten, and the rest stay."""
    loaded = await access.engine.playbooks.load(await request.body())
    return [playbook.to_json() for playbook in loaded]


@router.delete("/playbooks/{playbook_id}", status_code=204)
async def remove_playbook(playbook_id: str, access: Operator) -> None:
    await access.engine.playbooks.remove(playbook_id)


@router.get("/tenants/{name:path}/export")
async def export_tenant(name: str, access: Operator) -> Response:
    """JSON Lines: every user with their threads, every space, and the playbooks."""
    _require_own(name, access)
    return await download(access.engine.export_tenant())


@router.post("/tenants/{name:path}/erase", status_code=204)
async def erase_tenant(name: str, access: Operator) -> None:
    _require_own(name, access)
    await access.engine.erase_tenant()


def _require_own(name: str, access: Access) -> None:
    """The path repeats the tenant's name, so that the wrong token erases nothing."""
    if not name or name != access.identity.tenant:
        raise HTTPException(403, "The caller is not an operator of that tenant.")
