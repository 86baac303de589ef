"""`Server`: a set of tools, and the ways to run it."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from loom.dispatch import locate
from loom.resources.decorators import Offer, Prompt, Resource, prompt
from loom.version import __version__
from loom_tools import Tool, tool
from loom_tools.api.definition import Errors, error_classes

if TYPE_CHECKING:
    from loom.api.asgi import App
    from loom.api.running import Running
    from loom.app.tree import Tree
    from loom.dispatch.middleware import Middleware
    from loom.project.project import Project
    from loom.resources.published import Published
    from loom.transports import Transport
    from loom_supervisors import Address, ChildSpec


class Server:
    """Inert until started, because each worker process imports the script that defines it."""

    def __init__(
        self,
        name: str = "loom",
        version: str = __version__,
        *,
        tools: Iterable[Tool[..., Any] | Callable[..., Any]] | None = None,
        resources: Iterable[Resource[..., Any]] = (),
        prompts: Iterable[Prompt[..., Any] | Callable[..., Any]] = (),
        instructions: str = "",
        project: str | os.PathLike[str] | None = None,
        settings: Mapping[str, Any] | None = None,
        project_settings: bool = True,
        gateway: bool | None = None,
        middleware: "Iterable[Middleware]" = (),
        middleware_timeout: float = 10,
        config: Any = None,
        errors: Errors = (),
    ) -> None:
        """Without `tools`, it serves the built-in ones. Without `project`, it finds the root.

        `settings` are stronger than files and variables: `{"mcp.read_only": True}`.
        `instructions` open the guide that a model is given when it connects.
        Without `project_settings`, the project's own settings files are not read.
        `gateway` says whether `mcp.servers` are relayed. By default, only without `tools`.
        Each of `middleware` is a function `(call, proceed)` that returns the call's Result. They
        have `middleware_timeout` seconds before the tool runs, and again after it.
        `config` is given to each `setup`, and is `ctx.config`. `errors` add to each tool's own.
        """
        self.name = name
        self.version = version
        self.tools = None if tools is None else list(map(_as_tool, _listed(tools, "tools")))
        self.resources = list(map(_as_resource, _listed(resources, "resources")))
        self.prompts = list(map(_as_prompt, _listed(prompts, "prompts")))
        self.instructions = instructions
        self.project = project
        self.settings = dict(settings or {})
        self.project_settings = project_settings
        self.gateway = gateway
        self.middleware = list(map(_as_middleware, _listed(middleware, "middleware")))
        if not middleware_timeout > 0:
            raise ValueError(f"middleware_timeout must be above 0, not {middleware_timeout}.")
        self.middleware_timeout = middleware_timeout
        self.config = config
        self.errors = error_classes(errors)

    @cached_property
    def published(self) -> "Published":
        from loom.resources.published import Published

        return Published(self.resources, self.prompts, (each.name for each in self.tools or ()))

    def start(self, transport: "Transport | None" = None) -> "Running":
        """Start the tree in the background."""
        from loom.api.running import Running

        tree = build_tree(self, transport)
        tree.start()
        return Running(tree)

    def run(self, transport: "Transport | None" = None) -> None:
        """Serve, by default on stdio, until the client leaves or a signal comes."""
        from loom.app.serve import serve
        from loom.errors import SettingsError
        from loom.transports import Stdio

        transport = transport or Stdio()
        try:
            serve(build_tree(self, transport), transport)
        except SettingsError as error:
            raise SystemExit(f"{self.name}: {error}") from None

    def asgi(self, *, path: str = "/mcp", **options: Any) -> "App":
        """An app to mount in Starlette or FastAPI, whose host must run its `lifespan`.

        It serves `path` and `/health`. `options` are those of `Http`, less the address and TLS.
        """
        from loom.api.asgi import App

        return App(partial(build_tree, self), path, options)

    def child_specs(
        self, transport: "Transport | None" = None, *, address: "Address[Any] | None" = None
    ) -> "list[ChildSpec]":
        """This server as a child for your own Supervisor. Call it by `Running(address.wait())`."""
        from loom_supervisors import ChildSpec

        build_tree(self, transport)  # So that a mistake is raised here, as itself.
        make = partial(build_tree, self, transport)
        return [ChildSpec(self.name, make, restart="transient", address=address)]


def build_tree(
    server: Server,
    transport: "Transport | None",
    project: "Project | None" = None,
    log_file: str | None = None,
) -> "Tree":
    """The server's tree, checked and not yet started."""
    if locate.importing:
        raise RuntimeError(
            "A worker imported your script, and the script started another server. "
            'Start it under `if __name__ == "__main__":`.'
        )
    from loom.app.tree import Definition, Tree
    from loom.dispatch.middleware import Chain
    from loom.project.project import Project

    chosen = server.name, server.version, server.tools, server.published, server.instructions
    project = project or Project.find(server.project, server.settings, server.project_settings)
    chain = Chain(server.middleware, server.middleware_timeout)
    config = None
    if server.config is not None:
        from loom.dispatch.config import Config

        config = Config(server.config)
    definition = Definition(*chosen, chain, server.gateway, server.errors, config)
    return Tree(definition, project, transport, log_file)


def _listed(given: Any, keyword: str) -> Iterable[object]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise TypeError(f"{keyword}= takes a list, not {given!r}. Write {keyword}=[...].")
    return given


def _as_middleware(given: Any) -> "Middleware":
    import inspect

    try:
        inspect.signature(given).bind("call", "proceed")
    except TypeError:
        said = "Pass a function (call, proceed) that returns proceed(call)."
        raise TypeError(f"{given!r} is not middleware. {said}") from None
    middleware: Middleware = given
    return middleware


def _as_resource(given: object) -> Resource[..., Any]:
    if isinstance(given, Resource):
        return given
    raise TypeError(f'{given!r} is not a resource. Mark a function @resource("notes://index").')


def _as_prompt(given: object) -> Prompt[..., Any]:
    if isinstance(given, Prompt):
        return given
    if callable(given) and not isinstance(given, Tool | Offer):
        return prompt(given)
    raise TypeError(f"{given!r} is not a prompt. Pass a function, or one marked @prompt.")


def _as_tool(given: object) -> Tool[..., Any]:
    if isinstance(given, Offer):
        raise TypeError(f"{given!r} is not a tool. Pass it in {type(given).__name__.lower()}s=.")
    if isinstance(given, Tool):
        return given
    if callable(given):
        return tool(given)
    raise TypeError(f"{given!r} is not a tool. Pass a function, or a built-in such as FileRead.")
