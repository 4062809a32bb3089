"""The MCP tools over HTTP, behind the API's tokens and rate limit."""

from fastapi import APIRouter, Request, Response

from app.web.access import Caller
from errors import NotFound, needs_extra
from memory import Json

router = APIRouter(include_in_schema=False)


@router.post("/mcp")
async def mcp(access: Caller) -> Response:
    access.speaker()  # an operator may not put words in another user's mouth
    with needs_extra("mcp"):
        from app.mcp.server import create_server
        from app.mcp.streamable_http import McpResponse

    return McpResponse(create_server(access.engine, access.memory))


@router.get("/.well-known/oauth-protected-resource/mcp")
async def sign_in_metadata(request: Request) -> Json:
    """Tell a client that signs its user in by OAuth which provider to use (RFC 9728)."""
    issuer = request.app.state.tokens.provider
    if not issuer:
        raise NotFound("There is no OAuth provider. Set AUTH_JWKS_URL and AUTH_ISSUER.")
    return {"resource": str(request.url_for("mcp")), "authorization_servers": [issuer]}
