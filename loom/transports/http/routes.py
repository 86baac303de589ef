"""The two paths that are served, wherever the app is mounted.

`/health` answers 200 `{"status":"up"}` or 503 `{"status":"down"}`, and no guard applies to it.
"""

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from loom.transports.http.guards import refusal


def at_path(path: str, app: ASGIApp) -> ASGIApp:
    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        if _own_path(scope) == path.rstrip("/"):
            await app(scope, receive, send)
        else:
            said = f"Nothing is here. MCP is served at {scope.get('root_path', '')}{path}."
            await refusal(404, said)(scope, receive, send)

    return route


def health(is_up: bool) -> Response:
    """It is outside every guard, because a probe has no token and uses a bare address."""
    status, code = ("up", 200) if is_up else ("down", 503)
    return JSONResponse({"status": status}, code, {"Cache-Control": "no-store"})


def asks_for_health(scope: Scope) -> bool:
    return _own_path(scope) == "/health" and scope["method"] in ("GET", "HEAD")


def is_endless(scope: Scope) -> bool:
    """Whether it asks for a stream of notifications, in either era."""
    listens = Headers(scope=scope).get("mcp-method") == "subscriptions/listen"
    return listens or scope["method"] == "GET"


def _own_path(scope: Scope) -> str:
    """The request's path below where the app is mounted, with no slash at its end."""
    path: str = scope["path"]
    prefix = scope.get("root_path", "").rstrip("/")
    return (path[len(prefix) :] if f"{path}/".startswith(f"{prefix}/") else path).rstrip("/")
