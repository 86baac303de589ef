"""Loom: an MCP server of coding tools, run as a supervised process tree.

Names load on first use, because a worker process imports the user's script, and so this package.
"""

from importlib import import_module

from loom.version import __version__ as __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from loom import telemetry
    from loom.api.questions import Form, Roots, Sample
    from loom.api.running import Running
    from loom.api.server import Server
    from loom.app.server_info import ServerInfo
    from loom.errors import SettingsError
    from loom.project.settings.load import enabled
    from loom.resources.decorators import Prompt, Resource, prompt, resource
    from loom.transports import Http, Stdio
    from loom_supervisors import Actor, Address, Backoff, ChildSpec, DynamicSupervisor, Supervisor
    from loom_tools import (
        AtLeast,
        Audio,
        Context,
        Document,
        Image,
        Message,
        Result,
        Tool,
        ToolError,
        Workspace,
        tool,
    )
    from loom_tools.agent.tool import SubAgent
    from loom_tools.claims.tool import Claim
    from loom_tools.code.tool import Code
    from loom_tools.decisions.log import DecisionLog
    from loom_tools.decisions.query import DecisionQuery
    from loom_tools.documents.tools import DocGet, DocSet
    from loom_tools.files.edit import FileEdit
    from loom_tools.files.listing import DirectoryList
    from loom_tools.files.read import FileRead
    from loom_tools.files.write import FileWrite
    from loom_tools.git.tool import Git
    from loom_tools.plans.tool import ExecutePlan
    from loom_tools.search.content import ContentSearch
    from loom_tools.search.files import FileSearch
    from loom_tools.shell.job import ShellJob
    from loom_tools.shell.tool import Shell
    from loom_tools.undo.tool import Undo

__all__ = [
    "Actor",
    "Address",
    "AtLeast",
    "Audio",
    "Backoff",
    "ChildSpec",
    "Claim",
    "Code",
    "ContentSearch",
    "Context",
    "DecisionLog",
    "DecisionQuery",
    "DirectoryList",
    "DocGet",
    "DocSet",
    "Document",
    "DynamicSupervisor",
    "ExecutePlan",
    "FileEdit",
    "FileRead",
    "FileSearch",
    "FileWrite",
    "Form",
    "Git",
    "Http",
    "Image",
    "Message",
    "Prompt",
    "Resource",
    "Result",
    "Roots",
    "Running",
    "Sample",
    "Server",
    "ServerInfo",
    "SettingsError",
    "Shell",
    "ShellJob",
    "Stdio",
    "SubAgent",
    "Supervisor",
    "Tool",
    "ToolError",
    "Undo",
    "Workspace",
    "enabled",
    "prompt",
    "resource",
    "telemetry",
    "tool",
]

_MODULES = {
    "loom.errors": "SettingsError",
    "loom.resources.decorators": "Prompt Resource prompt resource",
    "loom.api.questions": "Form Roots Sample",
    "loom.api.running": "Running",
    "loom.api.server": "Server",
    "loom.project.settings.load": "enabled",
    "loom.transports": "Http Stdio",
    "loom_supervisors": "Actor Address Backoff ChildSpec DynamicSupervisor Supervisor",
    "loom_tools": (
        "AtLeast Audio Context Document Image Message Result Tool ToolError Workspace tool"
    ),
}

if not TYPE_CHECKING:

    def __getattr__(name):
        from loom.app.builtin import FULL

        if name == "telemetry":
            return import_module("loom.telemetry")
        if name in FULL:
            return getattr(import_module(FULL[name]), name)
        for module, names in _MODULES.items():
            if name in names.split():
                return getattr(import_module(module), name)
        raise AttributeError(f"module 'loom' has no attribute {name!r}")
