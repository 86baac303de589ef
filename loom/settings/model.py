"""Every setting, with its default."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class Upstream(Section):
    name: str
    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    url: str | None = None
    headers: dict[str, str] = {}
    enabled: bool = True


class Mcp(Section):
    server_enabled: bool | None = None
    transport: Literal["stdio", "http"] = "stdio"
    surface: Literal["core", "full"] = "full"
    read_only: bool = False
    servers: list[Upstream] = []


class Tools(Section):
    disabled: list[str] = []
    modules: list[str] = []


class Workspace(Section):
    deny: list[str] = []


class Shell(Section):
    timeout_ms: Annotated[int, Field(ge=1)] = 30_000
    env: dict[str, str] = {}
    sandbox: Literal[True, False, "required"] = True
    network: bool = True
    writable: list[str] = []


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
    supervisor: Supervisor = Supervisor()
    model: Model = Model()
