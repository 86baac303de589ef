"""Every setting, with its default."""

# ruff: noqa: RUF012 (each section gets its own copy of a default)

import re
from typing import Annotated, Any, Literal

from loom.project.settings.name_globs import name_test
from loom.project.settings.section import (
    Before,
    Section,
    at_least,
    at_most,
    matching,
    not_empty,
    positive,
)


def _in_bytes(size: object) -> object:
    if not isinstance(size, str):
        return size
    if not (parts := re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([KMG])(i?))?B?", size, re.IGNORECASE)):
        raise ValueError('write a number of bytes, or text such as "500MB" or "2GiB"')
    power = " KMG".index((parts[2] or " ").upper())
    return int(float(parts[1]) * (1024 if parts[3] else 1000) ** power)


Size = Annotated[int, Before(_in_bytes)]


def _on_loopback(uri: str) -> str:
    form = r"http://(?:127\.0\.0\.1|localhost|\[::1\]):(\d{1,5})(?:/[^\s{}#]*)?"
    if not (parts := re.fullmatch(form, uri)) or int(parts[1]) > 65535:
        raise ValueError("write a loopback address with a port: http://127.0.0.1:8765/callback")
    return uri


class OAuth(Section):
    client_id: str | None = None
    client_secret: str | None = None
    issuer: str | None = None
    scopes: list[str] | None = None
    redirect_uri: Annotated[str, _on_loopback] | None = None


class Upstream(Section):
    name: Annotated[str, matching(r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str | None = None
    sandbox: bool = False
    roots: bool = False
    url: str | None = None
    headers: dict[str, str] = {}
    oauth: OAuth = OAuth()
    transport: Literal["http", "sse"] | None = None
    enabled: bool = True
    include: list[str] = []
    exclude: list[str] = []
    expose: Literal["list", "search"] = "list"
    timeout_ms: Annotated[int, at_least(1)] = 55_000

    def check(self) -> None:
        if self.command and self.url:
            raise ValueError(f"{self.name} has both a command and a url. Remove one")


class Mcp(Section):
    server_enabled: bool | None = None
    transport: Literal["stdio", "http"] = "stdio"
    surface: Literal["core", "full", "companion"] = "full"
    read_only: bool = False
    max_result_bytes: Annotated[Size, at_least(4000), at_most(1 << 20)] | None = None
    servers: list[Upstream] = []

    def check(self) -> None:
        names = [server.name for server in self.servers]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two servers are named {repeated[0]}. Rename one")


def _usable_glob(pattern: str) -> str:
    name_test(pattern)
    return pattern


class Tools(Section):
    disabled: list[Annotated[str, _usable_glob]] = []
    modules: list[str] = []


class Workspace(Section):
    deny: list[str] = []


class Shell(Section):
    timeout_ms: Annotated[int, at_least(1)] = 30_000
    env: dict[str, str] = {}
    on_timeout: Literal["kill", "job"] = "kill"
    activate: bool | str = False
    sandbox: Literal[True, False, "required"] = True
    network: bool = True
    writable: list[str] = []


class Search(Section):
    index: bool = True
    watch: bool = True
    min_files: Annotated[int, at_least(0)] = 2000


class History(Section):
    enabled: bool = True
    max_size: Annotated[Size, at_least(1_000_000)] = 1 << 30
    max_days: Annotated[float, positive] = 14
    max_file_size: Annotated[Size, at_least(0), at_most(64 << 20)] = 16 << 20
    secrets: bool = False


class Activity(Section):
    enabled: bool | None = None
    """None records, except in a server that a script has given its own tools."""
    max_rows: Annotated[int, at_least(100)] = 20_000
    max_size: Annotated[Size, at_least(1_000_000)] = 32 << 20
    max_days: Annotated[float, positive] = 14


def _export_name(name: str) -> str:
    """A repository may set it, so it must not name a file that anything would run."""
    if not name.endswith(".jsonl") or {"", ".", ".."} & set(name.split("/")) or name[0] == "~":
        raise ValueError("write a path inside the project that ends in .jsonl")
    return name


class Decisions(Section):
    share: Annotated[str, _export_name] | None = None


class Code(Section):
    diagnostics: bool = True


class LanguageServer(Section):
    name: Annotated[str, matching(r"^[A-Za-z0-9][A-Za-z0-9_+#-]{0,63}$")]
    command: Annotated[str, not_empty] | None = None
    args: list[str] | None = None
    extensions: list[Annotated[str, matching(r"^\.[^/*]+$")]] | None = None
    roots: list[str] | None = None
    env: dict[str, str] | None = None
    options: dict[str, Any] | None = None
    settings: dict[str, Any] | None = None
    runs_project_code: bool | None = None
    max_memory: Annotated[Size, at_least(1_000_000)] | None = None
    enabled: bool = True


class Supervisor(Section):
    max_restarts: Annotated[int, at_least(0)] = 3
    max_seconds: Annotated[float, positive] = 5


class Model(Section):
    editor: str | None = None
    base_url: Annotated[str, matching("^https?://")] | None = None
    max_steps: Annotated[int, at_least(1)] = 15
    max_tokens: Annotated[int, at_least(1)] = 200_000
    max_output_tokens: Annotated[int, at_least(1)] = 4096
    native_tools: bool = True
    timeout_ms: Annotated[int, at_least(1)] = 50_000


class Settings(Section):
    mcp: Mcp = Mcp()
    tools: Tools = Tools()
    workspace: Workspace = Workspace()
    shell: Shell = Shell()
    search: Search = Search()
    history: History = History()
    activity: Activity = Activity()
    decisions: Decisions = Decisions()
    code: Code = Code()
    languages: list[LanguageServer] = []
    supervisor: Supervisor = Supervisor()
    model: Model = Model()
