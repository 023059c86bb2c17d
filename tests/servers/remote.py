"""The SDK's own server on loopback. It prints its port, and may want a bearer token."""

import socket
import sys

import uvicorn
from mcp.server.mcpserver import MCPServer

transport, *token = sys.argv[1:]
server = MCPServer("remote")


@server.tool()
def lookup(word: str) -> str:
    """Looks a word up."""
    return word


make_app = {"sse": server.sse_app, "http": server.streamable_http_app}[transport]
sdk_app = make_app()


async def app(scope, receive, send):
    given = dict(scope.get("headers", ())).get(b"authorization", b"").decode()
    if scope["type"] == "http" and token and given != f"Bearer {token[0]}":
        await send({"type": "http.response.start", "status": 401, "headers": []})
        await send({"type": "http.response.body", "body": b""})
    else:
        await sdk_app(scope, receive, send)


listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])
