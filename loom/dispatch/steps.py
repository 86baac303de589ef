"""Taking the steps that admit a call, so that a fault or a delay in one costs that call alone."""

import threading
import traceback
from collections.abc import Callable
from typing import Any

from loom.dispatch.call import Call
from loom.dispatch.outcomes import first_line
from loom.telemetry import log
from loom_supervisors import settle
from loom_tools import Result, ToolError


def attempt(call: Call, step: Callable[..., None], *arguments: Any) -> None:
    """Take a step in admitting `call`. Whatever the step raises fails that call alone."""
    try:
        step(call, *arguments)
    except ToolError as refusal:
        call.arguments = {}  # A call is part of a cycle, which is freed late.
        settle(call.reply, refusal.with_traceback(None))
    except BaseException as error:
        main = threading.current_thread() is threading.main_thread()
        if main and not isinstance(error, Exception):  # It may be a signal's.
            call.reply.cancel()
            raise
        log.exception("A call of %s could not be admitted", call.tool)
        cause = first_line(traceback.format_exception_only(error)[0])
        settle(call.reply, Result(f"{call.tool} did not run: {cause}", error="crashed"))


def in_thread(work: Callable[..., object], *arguments: Any) -> bool:
    """Returns whether a thread could be started."""
    try:
        threading.Thread(target=work, args=arguments, name="loom call", daemon=True).start()
    except RuntimeError:
        return False
    return True


def attempt_in_thread(call: Call, step: Callable[..., None], *arguments: Any) -> None:
    if not in_thread(attempt, call, step, *arguments):
        raise ToolError("The machine has no thread to spare. Try again.", "unavailable")
