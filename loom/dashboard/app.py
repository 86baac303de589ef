"""The routes. The page's own files hold no data; everything under /api needs the token."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route, Router
from starlette.types import ASGIApp

from loom.dashboard import activity, records
from loom.dashboard.access import ADVICE, DashboardGuard, Keys, with_security_headers
from loom.dashboard.buttons import Buttons
from loom.dashboard.projects import Projects
from loom.errors import SettingsError
from loom.transports.http.guards import refusal
from loom_tools import ToolError, Workspace

_STATIC = Path(__file__).with_name("static")
_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_STATUSES = {"invalid_input": 400, "read_only": 403, "not_found": 404, "stale": 409}

Answer = Callable[[Workspace, Mapping[str, str]], records.Data | None]


def application(projects: Projects, keys: Keys, *, read_only: bool = False) -> ASGIApp:
    def route(name: str, answer: Answer, method: str = "GET") -> Route:
        def respond(request: Request) -> Response:
            try:
                workspace = projects.workspace(request.path_params["project"])
                return _json(answer(workspace, request.query_params))
            except ToolError as error:
                return _json(_error_body(error.message), _STATUSES.get(error.kind, 503))
            except SettingsError as error:  # With its deny rules unknown, a project shows nothing.
                return _json(_error_body(str(error)), 503)

        return Route(f"/{{project}}/{name}", respond, methods=[method])

    def record(read: Callable[..., records.Data | None], *parameters: str) -> Route:
        def answer(workspace: Workspace, query: Mapping[str, str]) -> records.Data | None:
            return read(workspace, *(query.get(name, "") for name in parameters))

        return route(read.__name__, answer)

    async def redeem(request: Request) -> Response:
        token = keys.redeem(request.headers.get("loom-ticket", ""))
        return _json({"token": token}) if token else refusal(401, ADVICE)

    buttons = Buttons(read_only)
    api = [
        Route("/servers", lambda _: _json(projects.survey())),
        record(records.changes, "version", "text", "limit"),
        record(records.change, "id", "version", "text", "pages"),
        record(records.diff, "id", "name", "start"),
        record(records.decisions, "version"),
        record(records.marks),
        record(records.decision, "id"),
        record(records.search, "text"),
        route("activity", activity.page),
        route("news", activity.news),
        route("row", activity.row),
        route("buttons", buttons.standing),
        route("preview", buttons.preview, "POST"),
        route("confirm", buttons.confirm, "POST"),
    ]
    routes = [
        *(_file(path) for path in _STATIC.iterdir() if path.suffix in _TYPES),
        Route("/token", redeem),
        Mount("/api", DashboardGuard(Router(api), keys.token)),
    ]
    return with_security_headers(DashboardGuard(Router(routes), None))


def _file(path: Path) -> Route:
    content, kind = path.read_bytes(), _TYPES[path.suffix]
    name = path.name.removesuffix("index.html")
    return Route(f"/{name}", lambda _: Response(content, media_type=kind))


def _error_body(message: str) -> records.Data:
    return {"error": {"message": message}}


def _json(data: records.Data | None, status: int = 200) -> Response:
    """A JSON response in ASCII, which can also spell a file name that is not UTF-8."""
    if data is None:
        return Response(status_code=204)
    return Response(json.dumps(data), status, media_type="application/json")
