"""What a caller's token lets it call and see. The router and every list ask here.

A caller's `tools` hold in the lists, in nested calls, and behind `mcp_search` and `mcp_call`. A
limited caller is never asked about allowing a path, and no named caller sees jobs or the tree in
`server_info`. A sandboxed worker keeps a second process for read-only callers, with its own `setup`
state.
"""

from collections.abc import Iterable

from loom.dispatch.catalog import Remote, ToolSpec
from loom.dispatch.tool_pools import Route
from loom_tools import Caller, ToolError


def form_for(caller: Caller | None, spec: ToolSpec) -> ToolSpec:
    """A read-only caller gets a tool as a read-only server would serve it."""
    return spec.for_readers if caller and caller.read_only else spec


def refusal(caller: Caller | None, spec: ToolSpec) -> ToolError | None:
    if not caller or _only_leads_to_others(spec):
        return None
    if not caller.is_given(spec.name):
        return ToolError(
            f"The token of {caller.name} does not cover {spec.name}, not even through another "
            "tool. Only the server's owner can change that.",
            "denied",
        )
    if caller.read_only and not spec.for_readers.options.read_only:
        return ToolError(
            f"The token of {caller.name} is read-only on purpose, and {spec.name} can change "
            "things. Describe the change to the user instead.",
            "read_only",
        )
    return None


def open_to(caller: Caller | None, routes: Iterable[Route]) -> list[ToolSpec]:
    """The tools that this caller may call, listed or not, each in the form that it gets."""
    specs = [route.spec for route in routes if route.allowed]
    if not (caller and caller.is_limited):
        return specs
    specs = [form_for(caller, spec) for spec in specs if not refusal(caller, spec)]
    if any(spec.is_behind_search for spec in specs):
        return specs
    return [spec for spec in specs if not _only_leads_to_others(spec)]


def _only_leads_to_others(spec: ToolSpec) -> bool:
    """The gateway's search and call, whose limits are those of the tools behind them."""
    return spec.listed and isinstance(spec.function, Remote) and not spec.function.server
