"""The SDK's client, joined in memory to a server that runs in the test's own process."""

import base64
import re
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from pydantic_core import to_jsonable_python

from loom.api.questions import Form, Roots, Sample
from loom.testing.answers import Answers, Transcript
from loom_tools import Caller

if TYPE_CHECKING:
    from loom.api.server import Server

_FAILURE = re.compile(r"error\[(\w+)\]: ")
_REVISIONS = {"2026-07-28": "2026-07-28", "2025-11-25": "legacy"}
"""The latest of each era, with the SDK's name for it."""


class Reply(NamedTuple):
    """A tool's result, as a client gets it."""

    text: str
    """Its text blocks, joined by line ends."""
    structured: Any
    """Its `structuredContent`, which has been checked against the tool's `outputSchema`."""
    error: str | None
    """The kind of failure, such as "not_found"."""
    content: list[dict[str, Any]]


class Client(Transcript):
    """Its `with` block starts and stops the server. Its methods block, and any thread may call.

    A failed call is a `Reply` with an `error`. A protocol error is raised as the SDK's `MCPError`.
    """

    def __init__(
        self,
        server: "Server",
        *,
        answers: Answers | None = None,
        caller: Caller | None = None,
        revision: str = "2026-07-28",
        name: str = "loom.testing",
    ) -> None:
        """
        Args:
            answers: For a tool's questions, in order, or a function from an `Asked` to its answer.
            caller: Whose token the calls are taken to come with. Its limits are enforced.
            name: What the client calls itself, which chooses the size of results.
        """
        if revision not in _REVISIONS:
            raise ValueError(f"revision must be {' or '.join(_REVISIONS)}, not {revision!r}.")
        super().__init__(answers)
        self._server, self._revision, self._name = server, revision, name
        self._caller = caller
        self._faults: list[Exception] = []
        self._open: ExitStack | None = None

    def __enter__(self) -> Self:
        from anyio.from_thread import start_blocking_portal

        with ExitStack() as stack:
            self.running = stack.enter_context(self._server.start())
            self.running.tools()  # Waits for upstreams to say what they offer.
            self._portal = stack.enter_context(start_blocking_portal())
            self._sdk = stack.enter_context(
                self._portal.wrap_async_context_manager(self._session())
            )
            self._open = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        """The test's own exception is kept from the SDK, which would wrap it in a group."""
        if stack := self._open:
            self._open = None
            stack.close()

    def call(self, name: str, /, **arguments: Any) -> Reply:
        async def report(progress: float, total: float | None, message: str | None) -> None:
            self.reports.append((progress, total, message))

        plain = to_jsonable_python(arguments)
        result = self._ask("call_tool", name, plain, progress_callback=report)
        text = "\n".join(block["text"] for block in result["content"] if block["type"] == "text")
        failure = _FAILURE.match(text) if result.get("isError") else None
        error = failure[1] if failure else None
        return Reply(text, result.get("structuredContent"), error, result["content"])

    def tools(self) -> dict[str, dict[str, Any]]:
        """The entries of `tools/list`, by name."""
        return {each["name"]: each for each in self._ask("list_tools")["tools"]}

    def read(self, uri: str) -> str | bytes:
        """The content of a resource."""
        content = self._ask("read_resource", uri)["contents"][0]
        return str(content["text"]) if "text" in content else base64.b64decode(content["blob"])

    def prompt(self, name: str, /, **arguments: str) -> list[dict[str, Any]]:
        """The messages of a prompt."""
        return list(self._ask("get_prompt", name, arguments)["messages"])

    def _ask(self, method: str, *arguments: Any, **keywords: Any) -> dict[str, Any]:
        from loom.protocol.sessions import current_caller

        async def request() -> Any:
            current_caller.set(self._caller)  # The SDK's streams carry it to the handler.
            return await getattr(self._sdk, method)(*arguments, **keywords)

        if not self._open:
            raise RuntimeError("The client is not open. Write `with Client(server) as client:`.")
        try:
            result = self._portal.call(request)
        finally:
            if self._faults:  # Or the server would turn it into a refusal, which a test may expect.
                fault, self._faults = self._faults[0], []
                raise fault from None
        return dict(result.model_dump(mode="json", by_alias=True, exclude_unset=True))

    @asynccontextmanager
    async def _session(self) -> AsyncIterator[Any]:
        import mcp_types as types

        async with self._client() as client:
            if _REVISIONS[self._revision] == "legacy":  # A session's log starts at info.
                everything = types.SetLevelRequest(
                    params=types.SetLevelRequestParams(level="debug")
                )
                await client.session.send_request(everything, types.EmptyResult)
            yield client

    def _client(self) -> Any:
        import mcp_types as types
        from mcp import Client as SdkClient
        from mcp.client._memory import InMemoryTransport

        from loom.protocol.server import build

        def answering(method: str, model: Any) -> Any:
            async def answer(_: object, params: Any = None) -> Any:
                asked = params.model_dump(by_alias=True, exclude_unset=True) if params else {}
                try:
                    return model.model_validate(self._answer(method, asked))
                except Exception as fault:
                    self._faults.append(fault)
                    return types.ErrorData(code=types.INTERNAL_ERROR, message=str(fault))

            return None if self.answers is None else answer

        async def log(params: types.LoggingMessageNotificationParams) -> None:
            self.logs.append((params.level, params.data))

        return SdkClient(
            InMemoryTransport(build(self.running.supervisor.offering)),
            mode=_REVISIONS[self._revision],
            client_info=types.Implementation(name=self._name, version="1"),
            elicitation_callback=answering(Form.method, types.ElicitResult),
            sampling_callback=answering(Sample.method, types.CreateMessageResult),
            list_roots_callback=answering(Roots.method, types.ListRootsResult),
            logging_callback=log,
            log_level="debug",
            cache=None,
        )
