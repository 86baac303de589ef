"""Whether a call may go to its tool at all, whatever its arguments."""

from loom.dispatch import limits
from loom.dispatch.call import Call
from loom.dispatch.tool_pools import Route
from loom_tools import ToolError

NESTING_LIMIT = 8


def check_policy(call: Call, route: Route) -> None:
    """Raises the refusal. A call that passes is given its tool's traits."""
    if not route.allowed:
        raise ToolError(
            f"This server is read-only on purpose, and {call.tool} can change things. "
            "Describe the change to the user instead.",
            "read_only",
        )
    if refusal := limits.refusal(call.caller, route.spec):
        raise refusal
    if route.refusal:
        raise ToolError(route.refusal, "not_configured")
    call.origin, call.options = route.spec.origin, limits.form_for(call.caller, route.spec).options
    call.output = route.spec.output
    if call.scope and (call.options.open_world or not call.options.read_only):
        raise ToolError(f"A sub-agent only reads the project, so not {call.tool}.", "denied")
    if call.parent and len(list(call.ancestors())) >= NESTING_LIMIT:
        raise ToolError(f"Tools may call tools {NESTING_LIMIT} deep, no more.", "too_large")
