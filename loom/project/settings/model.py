"""Every setting, with its default."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


def _in_bytes(size: object) -> object:
    if not isinstance(size, str):
        return size
    if not (parts := re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([KMG])(i?))?B?", size, re.IGNORECASE)):
        raise ValueError('write a number of bytes, or text such as "500MB" or "2GiB"')
    power = " KMG".index((parts[2] or " ").upper())
    return int(float(parts[1]) * (1024 if parts[3] else 1000) ** power)


Size = Annotated[int, BeforeValidator(_in_bytes)]


class Upstream(Section):
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, str] = {}
    transport: Literal["http", "sse"] | None = None
    enabled: bool = True
    include: list[str] = []
    exclude: list[str] = []
    expose: Literal["list", "search"] = "list"
    timeout_ms: Annotated[int, Field(ge=1)] = 55_000

    @model_validator(mode="after")
    def _one_way_to_reach_it(self) -> Self:
        if self.command and self.url:
            raise ValueError(f"{self.name} has both a command and a url. Remove one")
        return self


class Mcp(Section):
    server_enabled: bool | None = None
    transport: Literal["stdio", "http"] = "stdio"
    surface: Literal["core", "full", "companion"] = "full"
    read_only: bool = False
    max_result_bytes: Annotated[Size, Field(ge=4000, le=1 << 20)] | None = None
    servers: list[Upstream] = []

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [server.name for server in self.servers]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two servers are named {repeated[0]}. Rename one")
        return self


class Tools(Section):
    disabled: list[str] = []
    modules: list[str] = []


class Workspace(Section):
    deny: list[str] = []


class Shell(Section):
    timeout_ms: Annotated[int, Field(ge=1)] = 30_000
    env: dict[str, str] = {}
    on_timeout: Literal["kill", "job"] = "kill"
    activate: bool | str = False
    sandbox: Literal[True, False, "required"] = True
    network: bool = True
    writable: list[str] = []


class Search(Section):
    index: bool = True
    watch: bool = True
    min_files: Annotated[int, Field(ge=0)] = 2000


class History(Section):
    enabled: bool = True
    max_size: Annotated[Size, Field(ge=1_000_000)] = 1 << 30
    max_days: Annotated[float, Field(gt=0)] = 14
    max_file_size: Annotated[Size, Field(ge=0, le=64 << 20)] = 16 << 20
    secrets: bool = False


def _export_name(name: str) -> str:
    """A repository may set it, so it must not name a file that anything would run."""
    if not name.endswith(".jsonl") or {"", ".", ".."} & set(name.split("/")) or name[0] == "~":
        raise ValueError("write a path inside the project that ends in .jsonl")
    return name


class Decisions(Section):
    share: Annotated[str, AfterValidator(_export_name)] | None = None


class Code(Section):
    diagnostics: bool = True


class LanguageServer(Section):
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_+#-]{0,63}$")]
    command: Annotated[str, Field(min_length=1)] | None = None
    args: list[str] | None = None
    extensions: list[Annotated[str, Field(pattern=r"^\.[^/*]+$")]] | None = None
    roots: list[str] | None = None
    env: dict[str, str] | None = None
    options: dict[str, Any] | None = None
    settings: dict[str, Any] | None = None
    runs_project_code: bool | None = None
    max_memory: Annotated[Size, Field(ge=1_000_000)] | None = None
    enabled: bool = True


class Supervisor(Section):
    max_restarts: Annotated[int, Field(ge=0)] = 3
    max_seconds: Annotated[float, Field(gt=0)] = 5


class Model(Section):
    editor: str | None = None
    base_url: Annotated[str, Field(pattern="^https?://")] | None = None
    max_steps: Annotated[int, Field(ge=1)] = 15
    max_tokens: Annotated[int, Field(ge=1)] = 200_000
    timeout_ms: Annotated[int, Field(ge=1)] = 50_000


class Settings(Section):
    mcp: Mcp = Mcp()
    tools: Tools = Tools()
    workspace: Workspace = Workspace()
    shell: Shell = Shell()
    search: Search = Search()
    history: History = History()
    decisions: Decisions = Decisions()
    code: Code = Code()
    languages: list[LanguageServer] = []
    supervisor: Supervisor = Supervisor()
    model: Model = Model()
