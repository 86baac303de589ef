"""The clients: where each keeps its MCP servers, and how it spells one."""

import os
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import platformdirs

from loom.errors import SettingsError

SCOPES = ("project", "user")


@dataclass(frozen=True)
class HookFiles:
    """Where a client keeps its hooks, spelled as `Client.user` and `Client.project` are."""

    user: str
    project: str
    note: str = ""
    """What the user must know or do once they are installed."""


@dataclass(frozen=True)
class Client:
    name: str
    user: tuple[str, ...]
    """The user's config: the first of these that exists, else the first. A path may start with
    `{VARIABLE:default}`, or with `{apps}`, the desktop's folder for settings."""
    project: tuple[str, ...] = ()
    """The same, under the project root."""
    moved_by: Mapping[str, str] = field(default_factory=dict)
    """Variables that override `user`, strongest first, each with the path that follows it."""
    scope: str = "project"
    """The default scope."""
    program: str | None = None
    section: str = "mcpServers"
    fixed: Mapping[str, str] = field(default_factory=dict)
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Fields that an entry gets unless the user has set them."""
    companion_defaults: Mapping[str, Any] = field(default_factory=dict)
    """More of those, for the companion surface."""
    default_env: Mapping[str, str] = field(default_factory=dict)
    args_in_command: bool = False
    """Whether `command` holds the arguments too."""
    env: str = "env"
    passes: Literal["all", "listed", "no secrets", "few"] = "all"
    """Which of its own variables the client gives a server. See `variables`."""
    workspace: str | None = None
    """The client's variable for the open folder."""
    pins: Literal["never", "optional", "on request", "always"] = "never"
    """When to write the project's path in the user's file. A client that starts servers elsewhere
    needs it. With "optional" the client usually finds the project, so no pin is advised."""
    approval: Mapping[str, str] = field(default_factory=dict)
    """What the client wants before it starts a server, by scope."""
    hooks: HookFiles | None = None

    def scopes(self, root: Path | None) -> tuple[str, ...]:
        return SCOPES if root and self.project else ("user",)

    def file(self, scope: str, root: Path | None) -> Path:
        if scope == "user":
            for variable, rest in self.moved_by.items():
                if start := os.environ.get(variable, "").strip():
                    return Path(start, rest)
            paths = [_expanded(each) for each in self.user]
        elif not self.project:
            raise SettingsError(f"{self.name} has no project config. Leave out --scope.")
        elif not root:
            raise SettingsError(
                "This folder is not a project. Go to one, or pass --project DIR or --scope user."
            )
        else:
            paths = [root / each for each in self.project]
        return next(filter(os.path.exists, paths), paths[0])

    def hook_file(self, scope: str, root: Path | None) -> Path:
        if not self.hooks:
            known = ", ".join(name for name, client in CLIENTS.items() if client.hooks)
            raise SettingsError(
                f"Loom has no hooks for {self.name}, only for {known}. Leave out --hooks."
            )
        if scope == "project" and root:
            return root / self.hooks.project
        return _expanded(self.hooks.user)

    def is_installed(self, root: Path | None) -> bool:
        files = [self.file(scope, root) for scope in self.scopes(root)]
        folders = [file.parent for file in files if file.parent not in (root, Path.home())]
        on_path = self.program and shutil.which(self.program)
        return bool(on_path) or any(map(os.path.exists, files + folders))


_TRUSTED_FOLDER = {"project": "It reads this file only in a folder that you told it to trust."}

CLIENTS = {
    client.name: client
    for client in (
        Client(
            "claude-code",
            user=("{CLAUDE_CONFIG_DIR:~}/.claude.json",),
            project=(".mcp.json",),
            program="claude",
            approval={
                "project": "Run `claude` there, and say yes to the folder and to this server.",
                "user": "It starts servers only in a folder that you told it to trust.",
            },
            hooks=HookFiles("{CLAUDE_CONFIG_DIR:~/.claude}/settings.json", ".claude/settings.json"),
        ),
        Client(
            "claude-desktop",
            user=("{apps}/Claude/claude_desktop_config.json",),
            scope="user",
            passes="few",
            pins="always",
        ),
        Client(
            "cline",
            user=(
                "~/.cline/data/settings/cline_mcp_settings.json",
                "{apps}/Code/User/globalStorage/saoudrizwan.claude-dev/settings/"
                "cline_mcp_settings.json",
            ),
            moved_by={
                "CLINE_MCP_SETTINGS_PATH": "",
                "CLINE_DATA_DIR": "settings/cline_mcp_settings.json",
                "CLINE_DIR": "data/settings/cline_mcp_settings.json",
            },
            scope="user",
            program="cline",
            defaults={"timeout": 60},  # Without it, a server has 3 or 10 s to start.
            pins="on request",
        ),
        Client(
            "codex",
            user=("{CODEX_HOME:~/.codex}/config.toml",),
            project=(".codex/config.toml",),
            scope="user",
            program="codex",
            section="mcp_servers",
            companion_defaults={"omit_tools_from": ["deferred"]},  # Or a tool search hides them.
            passes="listed",
            approval=_TRUSTED_FOLDER,
            hooks=HookFiles(
                "{CODEX_HOME:~/.codex}/hooks.json",
                ".codex/hooks.json",
                "Codex runs a new or changed hook only once you trust it: type /hooks there.",
            ),
        ),
        Client(
            "cursor",
            user=("~/.cursor/mcp.json",),
            project=(".cursor/mcp.json",),
            program="cursor",
            workspace="${workspaceFolder}",
            hooks=HookFiles(
                "~/.cursor/hooks.json",
                ".cursor/hooks.json",
                "These hooks follow Cursor's docs, and are untested with Cursor itself.",
            ),
        ),
        Client(
            "gemini",
            user=("{GEMINI_CLI_HOME:~}/.gemini/settings.json",),
            project=(".gemini/settings.json",),
            scope="user",
            program="gemini",
            passes="no secrets",
            approval=dict.fromkeys(
                SCOPES, "It starts servers only in a folder that you told it to trust."
            ),
            hooks=HookFiles("{GEMINI_CLI_HOME:~}/.gemini/settings.json", ".gemini/settings.json"),
        ),
        Client(
            "grok",
            user=("{GROK_HOME:~/.grok}/config.toml",),
            project=(".grok/config.toml",),
            scope="user",
            program="grok",
            section="mcp_servers",
            default_env={"LOOM_SINGLE_UNDERSCORES": "1"},  # It skips a tool whose name has `__`.
            approval=_TRUSTED_FOLDER,
        ),
        Client(
            "opencode",
            user=(
                "{XDG_CONFIG_HOME:~/.config}/opencode/opencode.json",
                "{XDG_CONFIG_HOME:~/.config}/opencode/opencode.jsonc",
            ),
            project=("opencode.json", "opencode.jsonc"),
            program="opencode",
            section="mcp",
            fixed={"type": "local"},
            args_in_command=True,
            env="environment",
            hooks=HookFiles(
                "{XDG_CONFIG_HOME:~/.config}/opencode/plugins/loom.js", ".opencode/plugins/loom.js"
            ),
        ),
        Client(
            "vscode",
            user=("{apps}/Code/User/mcp.json",),
            project=(".vscode/mcp.json",),
            program="code",
            section="servers",
            fixed={"type": "stdio"},
            workspace="${workspaceFolder}",
            pins="optional",
        ),
        Client(
            "zed",
            user=("{XDG_CONFIG_HOME:~/.config}/zed/settings.json",),
            project=(".zed/settings.json",),
            program="zed",
            section="context_servers",
            pins="optional",
        ),
    )
}


def _expanded(path: str) -> Path:
    def start(found: re.Match[str]) -> str:
        if found[1] == "apps":
            return platformdirs.user_config_dir()
        return os.environ.get(found[1]) or found[2]

    return Path(os.path.expanduser(re.sub(r"^\{(\w+):?([^}]*)\}", start, path)))
