"""What a tool is, the workspace it acts on, and the built-in tools, one folder a family.

Every worker process imports this package, so it keeps to the light end of the standard library:
no pydantic, asyncio, logging or dataclasses.
"""

from loom_tools.api.budget import TEXT_BUDGET, Budget
from loom_tools.api.caller import Caller
from loom_tools.api.content import Audio, Document, Image, Message
from loom_tools.api.context import Context, Host, ToolSettings
from loom_tools.api.definition import AtLeast, Tool, tool
from loom_tools.api.result import Result
from loom_tools.api.tool_pool import ToolPool
from loom_tools.errors import ErrorKind, ToolError, os_errors
from loom_tools.workspace.workspace import Workspace

__all__ = [
    "TEXT_BUDGET",
    "AtLeast",
    "Audio",
    "Budget",
    "Caller",
    "Context",
    "Document",
    "ErrorKind",
    "Host",
    "Image",
    "Message",
    "Result",
    "Tool",
    "ToolError",
    "ToolPool",
    "ToolSettings",
    "Workspace",
    "os_errors",
    "tool",
]
