"""What a failed request to the model means, and what repairs it."""

import math

from pydantic_ai import exceptions

from loom_tools import ToolError
from loom_tools.agent.provider import Provider

NO_NATIVE_TOOLS = "If the model cannot call tools, set [model] native_tools = false."


def may_pass(error: exceptions.ModelAPIError) -> bool:
    """Whether the same request could succeed later."""
    if isinstance(error, exceptions.ModelQuotaExceededError):
        return False
    if isinstance(error, exceptions.ModelHTTPError):
        return error.status_code in (408, 409, 429) or error.status_code >= 500
    return isinstance(error, exceptions.ModelConnectionError)


def is_overflow(error: BaseException) -> bool:
    """Whether the request was too long for the model. pydantic-ai lacks llama.cpp's word for it."""
    return isinstance(error, exceptions.ModelContextWindowExceededError) or (
        isinstance(error, exceptions.ModelAPIError)
        and error.provider_error_type == "exceed_context_size_error"
    )


def why_cut(output_tokens: int, max_output_tokens: int) -> str:
    """Which limit ended a response early, and the repair. A server may report no tokens."""
    if 0 < output_tokens < max_output_tokens:
        return (
            f"at the server's own limit, after {output_tokens:,} tokens; "
            "give the model a larger context, or narrow the task"
        )
    return (
        f"at [model] max_output_tokens = {max_output_tokens}, which counts its reasoning too; "
        "raise that setting"
    )


def explain(error: Exception, provider: Provider) -> ToolError:
    said = " ".join(str(error).split())
    said = (said.replace(provider.key, "[key]") if provider.key else said)[:600]
    status = error.status_code if isinstance(error, exceptions.ModelHTTPError) else None
    wait = error.retry_after if isinstance(error, exceptions.ModelAPIError) else None
    later = f"Try again in {math.ceil(wait):,} s, as it asks." if wait else "Try again later."
    if isinstance(error, TimeoutError | exceptions.ModelTimeoutError):
        advice = "Try again, or raise [model] timeout_ms."
        return ToolError(f"The model did not answer in time. {advice}", "timeout")
    if isinstance(error, exceptions.ModelQuotaExceededError):
        advice = f"Add credit or raise the spending limit of {provider.key_variable}'s account."
        return ToolError(f"The provider's quota is used up. {advice} {said}", "unavailable")
    if is_overflow(error):
        advice = "Give the model a larger context, or narrow the task."
        return ToolError(f"The model's context is full. {advice} {said}", "unavailable")
    if status in (401, 403):
        advice = f"Check {provider.key_variable}."
        return ToolError(f"The provider refused the key. {advice} {said}", "not_configured")
    if status == 404 or isinstance(error, exceptions.UserError):
        advice = "Check [model] editor and base_url."
        return ToolError(f"The model cannot be used. {advice} {said}", "not_configured")
    if status == 429:
        return ToolError(f"The provider limits the rate. {later} {said}", "busy")
    if isinstance(error, exceptions.ModelRequestRejectedError):
        advice = NO_NATIVE_TOOLS if "tool" in said.lower() else "Check [model], or narrow the task."
        return ToolError(f"The provider refused the request. {advice} {said}", "unavailable")
    if isinstance(error, exceptions.ModelAPIError):
        where = provider.base_url or provider.name
        return ToolError(f"The request to {where} failed. {later} {said}", "unavailable")
    return ToolError(f"The model's answers could not be used: {said}", "unavailable")
