"""Answering one MCP request over HTTP, with no session, so that any replica can take the next."""

from mcp.server.mcpserver import MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from starlette.responses import Response
from starlette.types import Receive, Scope, Send


class McpResponse(Response):
    """Passes the request, whose body is still unread, to a server made for its caller."""

    def __init__(self, server: MCPServer) -> None:
        super().__init__()
        # `serve` has already checked the token or, with no sign-in, the host and the origin.
        security = TransportSecuritySettings(enable_dns_rebinding_protection=False)
        server.streamable_http_app(
            stateless_http=True, json_response=True, transport_security=security
        )
        self._manager = server.session_manager

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._manager.run():
            await self._manager.handle_request(scope, receive, send)
