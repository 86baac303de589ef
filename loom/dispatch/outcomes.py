"""How a call ended, as a Result."""

from concurrent.futures import CancelledError, Future

from loom.dispatch.call import Call
from loom.dispatch.tool_pools import Route
from loom.dispatch.workers.failures import SetupCrash
from loom_supervisors import ActorDied, Unavailable, shortage
from loom_tools import Result, ToolError


def outcome(reply: Future[Result]) -> Result:
    """Wait for the router's reply, and turn any failure into a Result."""
    try:
        return reply.result()
    except ToolError as refusal:
        return Result.failure(refusal)
    except (ActorDied, CancelledError):
        return Result("The server stopped or restarted during this call.", error="crashed")


def job_outcome(call: Call, job: Future[Result]) -> Result:
    try:
        return job.result()
    except Unavailable as down:
        if not (down.exit and down.exit.error):
            return Result(f"{call.tool} is restarting. Try again.", error="unavailable")
        if lack := shortage(down.exit.error):
            return Result(f"{call.tool} did not run: {lack}. Try again soon.", error="unavailable")
        cause = first_line(down.exit.error)
        text = f"{call.tool} keeps failing, and will be tried again shortly. Last cause: {cause}"
        return Result(text, error="unavailable")
    except ActorDied as died:
        if isinstance(died.exit.error, SetupCrash):
            return Result(
                f"{call.tool} did not run: {first_line(died.exit.error)}", error="crashed"
            )
        text = (
            f"{call.tool} crashed: {first_line(died.exit.error or died.exit)}\n"
            "Its worker is replaced. The call was not repeated, and may have done part of its work."
        )
        return Result(text, error="crashed")


def first_line(cause: object) -> str:
    """The rest is a traceback, which is for the log."""
    return str(cause).partition("\n")[0]


def error_kind(reply: Future[Result]) -> str | None:
    if reply.cancelled():
        return "cancelled"
    if error := reply.exception():
        return error.kind if isinstance(error, ToolError) else "crashed"
    return reply.result().error


def too_slow(call: Call, route: Route | None) -> str:
    """Where a call was when its time ran out."""
    if call.booting:
        return f"The process of {call.tool} took too long to start. Check what its module imports."
    if call.pid is None and route and route.spec.relay:
        return f"The {call.origin} was still connecting after {call.seconds:.3g} s. Try again."
    if call.pid is None and route and route.plan and route.plan.is_setting_up:
        said = f"{route.plan.its_setup} was still running after {call.seconds:.3g} s"
        return f"{call.tool} did not run: {said}. Try again soon."
    if call.pid is None:
        return f"{call.tool} had no free worker for {call.seconds:.3g} s, so it did not run."
    return f"{call.tool} ran past {call.seconds:.3g} s and was stopped. Ask for less at a time."
