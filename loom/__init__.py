"""Loom: an MCP server of coding tools, run as a supervised process tree.

Names load on first use, because a worker process imports the user's script, and so this package.
"""

from importlib import import_module

from loom.app.builtin import FULL as _TOOLS
from loom.version import __version__ as __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from loom import telemetry as telemetry
    from loom.api.questions import Form as Form
    from loom.api.questions import Roots as Roots
    from loom.api.questions import Sample as Sample
    from loom.api.running import Running as Running
    from loom.api.server import Server as Server
    from loom.app.server_info import ServerInfo as ServerInfo
    from loom.dispatch.middleware import AsyncProceed as AsyncProceed
    from loom.dispatch.middleware import Proceed as Proceed
    from loom.dispatch.middleware import ToolCall as ToolCall
    from loom.errors import SettingsError as SettingsError
    from loom.project.settings.load import enabled as enabled
    from loom.resources.decorators import Prompt as Prompt
    from loom.resources.decorators import Resource as Resource
    from loom.resources.decorators import prompt as prompt
    from loom.resources.decorators import resource as resource
    from loom.transports import Http as Http
    from loom.transports import Stdio as Stdio
    from loom.transports.http.named_tokens import Token as Token
    from loom_supervisors import Actor as Actor
    from loom_supervisors import Address as Address
    from loom_supervisors import Backoff as Backoff
    from loom_supervisors import ChildSpec as ChildSpec
    from loom_supervisors import DynamicSupervisor as DynamicSupervisor
    from loom_supervisors import Supervisor as Supervisor
    from loom_tools import AtLeast as AtLeast
    from loom_tools import Audio as Audio
    from loom_tools import Caller as Caller
    from loom_tools import Context as Context
    from loom_tools import Document as Document
    from loom_tools import Image as Image
    from loom_tools import Message as Message
    from loom_tools import Result as Result
    from loom_tools import Tool as Tool
    from loom_tools import ToolError as ToolError
    from loom_tools import ToolPool as ToolPool
    from loom_tools import Workspace as Workspace
    from loom_tools import tool as tool
    from loom_tools.agent.tool import SubAgent as SubAgent
    from loom_tools.claims.tool import Claim as Claim
    from loom_tools.code.tool import Code as Code
    from loom_tools.decisions.log import DecisionLog as DecisionLog
    from loom_tools.decisions.query import DecisionQuery as DecisionQuery
    from loom_tools.documents.tools import DocGet as DocGet
    from loom_tools.documents.tools import DocSet as DocSet
    from loom_tools.files.edit import FileEdit as FileEdit
    from loom_tools.files.listing import DirectoryList as DirectoryList
    from loom_tools.files.read import FileRead as FileRead
    from loom_tools.files.write import FileWrite as FileWrite
    from loom_tools.git.tool import Git as Git
    from loom_tools.plans.tool import ExecutePlan as ExecutePlan
    from loom_tools.search.content import ContentSearch as ContentSearch
    from loom_tools.search.files import FileSearch as FileSearch
    from loom_tools.shell.job import ShellJob as ShellJob
    from loom_tools.shell.tool import Shell as Shell
    from loom_tools.undo.tool import Undo as Undo

_MODULES = {
    "loom.errors": "SettingsError",
    "loom.resources.decorators": "Prompt Resource prompt resource",
    "loom.api.questions": "Form Roots Sample",
    "loom.dispatch.middleware": "AsyncProceed Proceed ToolCall",
    "loom.api.running": "Running",
    "loom.api.server": "Server",
    "loom.project.settings.load": "enabled",
    "loom.transports": "Http Stdio",
    "loom.transports.http.named_tokens": "Token",
    "loom_supervisors": "Actor Address Backoff ChildSpec DynamicSupervisor Supervisor",
    "loom_tools.api.tool_pool": "ToolPool",
    "loom_tools": (
        "AtLeast Audio Caller Context Document Image Message Result Tool ToolError Workspace tool"
    ),
}
_HOMES = _TOOLS | {name: module for module, names in _MODULES.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted([*_HOMES, "telemetry"])

    def __getattr__(name):
        if name == "telemetry":
            return import_module("loom.telemetry")
        if name in _HOMES:
            return getattr(import_module(_HOMES[name]), name)
        raise AttributeError(f"module 'loom' has no attribute {name!r}")
