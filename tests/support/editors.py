"""Four real editors, each run once on a prompt against a scripted model.

Each class knows how its editor is pointed at the model, what a user's consent to the folder leaves
in its settings, and what its built-in tools are called.
"""

import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

from support.repos import write
from support.streaming_model import Call, StreamingModel

KEY = "made-up-key"
QUIET = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_AUTOUPDATER",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_TELEMETRY",
    "DO_NOT_TRACK",
    "NO_COLOR",
    "OPENCODE_DISABLE_AUTOUPDATE",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS",
    "OPENCODE_DISABLE_LSP_DOWNLOAD",
    "OPENCODE_DISABLE_MODELS_FETCH",
    "npm_config_offline",
)


def program(name):
    """A client that scripts/real-clients installed."""
    return Path(os.environ["REAL_CLIENTS"], name)


class Terminal:
    """A user's terminal in a project, with nothing of this environment. `loom` is not on PATH."""

    def __init__(self, home, project):
        self.home, self.project = home, project
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "Use scripts/real-clients."
        (home / "bin").mkdir()
        (home / "tmp").mkdir()
        (home / "bin/node").symlink_to(shutil.which("node"))
        self.env = dict.fromkeys(QUIET, "true") | {
            "HOME": str(home),
            "PATH": f"{home}/bin:/usr/bin:/bin",
            "SHELL": "/bin/sh",
            "TMPDIR": str(home / "tmp"),
        }

    def run(self, *command, env=None):
        done = subprocess.run(
            command,
            cwd=self.project,
            env=self.env | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=240,
        )
        print(*command, "\n", done.stdout[:2000], done.stderr[-3000:])
        assert done.returncode == 0
        return done


class Editor:
    name = None  # As `loom install` spells it.

    def __init__(self, terminal):
        self.terminal, self.home, self.project = terminal, terminal.home, terminal.project

    def converse(self, prompt, script, env=None):
        """Send one prompt, and let the script play the model to its end. Returns the model."""
        with StreamingModel(script) as model:
            command, variables = self.command(prompt, model.url)
            self.terminal.run(*command, env=variables | (env or {}))
        if model.error:
            raise model.error
        assert model.finished, f"{self.name} stopped after {len(model.turns)} turns"
        return model

    def merge(self, name, settings):
        """Add top-level keys to a JSON file in the home folder."""
        path = self.home / name
        before = json.loads(path.read_text()) if path.exists() else {}
        write(self.home, {name: json.dumps(before | settings)})


class ClaudeCode(Editor):
    name = "claude-code"

    def consent(self):
        trusted = {str(self.project): {"hasTrustDialogAccepted": True}}
        self.merge(".claude.json", {"projects": trusted})
        self.merge(".claude/settings.json", {"enabledMcpjsonServers": ["loom"]})

    def command(self, prompt, url):
        allowed = "Read,Write,Edit,Grep,Glob,Bash,mcp__loom"
        command = [program("claude"), "-p", prompt, "--permission-mode", "default"]
        return [*command, "--allowedTools", allowed], {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": KEY,
            # It defers tools by default only when it talks to its maker's own address.
            "ENABLE_TOOL_SEARCH": "true",
            # Or on a busy machine its first request goes out before the server has started.
            "CLAUDE_CODE_MCP_STARTUP_WAIT_MS": "30000",
        }

    def read(self, path):
        return Call("Read", {"file_path": str(self.project / path)})

    def search(self, pattern, path="."):
        arguments = {"pattern": pattern, "path": str(self.project / path)}
        return Call("Grep", arguments | {"output_mode": "content"})

    def write(self, path, text):
        return Call("Write", {"file_path": str(self.project / path), "content": text})

    def edit(self, path, old, new):
        arguments = {"file_path": str(self.project / path), "old_string": old, "new_string": new}
        return Call("Edit", arguments)

    def shell(self, command):
        return Call("Bash", {"command": command})

    def loom_name(self, tool):
        return f"mcp__loom__{tool}"

    def loom(self, tool, **arguments):
        return Call(self.loom_name(tool), arguments)


class Codex(Editor):
    name = "codex"

    def consent(self):
        self._append(f'[projects."{self.project}"]\ntrust_level = "trusted"')
        # Codex runs `rm -rf` only with the user's approval, which "don't ask again" stores so.
        rule = 'prefix_rule(pattern=["rm", "-rf", "src"], decision="allow")\n'
        write(self.home, {".codex/rules/default.rules": rule})
        for hook in self._hooks():
            key, digest = hook["key"], hook["currentHash"]
            self._append(f'[hooks.state."{key}"]\ntrusted_hash = "{digest}"')

    def _append(self, table):
        (self.home / ".codex").mkdir(exist_ok=True)
        with (self.home / ".codex/config.toml").open("a") as config:
            config.write(f"\n{table}\n")

    def _hooks(self):
        """The hooks that Codex's `/hooks` screen would ask the user to trust."""
        hello = {"clientInfo": {"name": "checks", "version": "1"}}
        messages = [
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.project)]}},
        ]
        with subprocess.Popen(
            [program("codex"), "app-server"],
            cwd=self.project,
            env=self.terminal.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as server:
            print(*map(json.dumps, messages), sep="\n", file=server.stdin, flush=True)
            answer = next(each for each in map(json.loads, server.stdout) if each.get("id") == 2)
        return answer["result"]["data"][0]["hooks"]

    def command(self, prompt, url):
        provider = f'{{name="scripted", base_url="{url}/v1", env_key="SCRIPTED_KEY"}}'
        settings = [
            f"model_providers.scripted={provider}",
            "model_provider=scripted",
            # Or it waits one second for a server, and lists a slower one's tools only later.
            "mcp_optional_startup_grace_ms=0",
        ]
        options = [word for setting in settings for word in ("-c", setting)]
        command = [program("codex"), "exec", "--model", "gpt-5.5", *options]
        return [*command, "--sandbox", "workspace-write", prompt], {"SCRIPTED_KEY": KEY}

    def read(self, path):
        """Codex has no tool that reads a text file: its model runs a command."""
        return self.shell(f"cat {path}")

    def search(self, pattern, path="."):
        return self.shell(f"grep -r {pattern} {path}")

    def write(self, path, text):
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        return self._patch(f"*** Add File: {path}\n{lines}")

    def edit(self, path, old, new):
        return self._patch(f"*** Update File: {path}\n@@\n-{old}\n+{new}\n")

    def _patch(self, body):
        return Call("apply_patch", f"*** Begin Patch\n{body}*** End Patch\n")

    def shell(self, command):
        return Call("exec_command", {"cmd": command, "login": False})

    def loom_name(self, tool):
        return f"mcp__loom.{tool}"

    def loom(self, tool, **arguments):
        return Call(tool, arguments, namespace="mcp__loom")


class Gemini(Editor):
    name = "gemini"

    def consent(self):
        self.merge(".gemini/trustedFolders.json", {str(self.project): "TRUST_FOLDER"})
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
        }
        self.merge(".gemini/settings.json", settings)

    def command(self, prompt, url):
        command = [program("gemini"), "--model", "gemini-2.5-pro", "--approval-mode", "yolo"]
        return [*command, "-p", prompt], {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY}

    def read(self, path):
        return Call("read_file", {"file_path": path})

    def search(self, pattern, path="."):
        return Call("grep_search", {"pattern": pattern, "dir_path": path})

    def write(self, path, text):
        return Call("write_file", {"file_path": path, "content": text})

    def edit(self, path, old, new):
        arguments = {"file_path": path, "old_string": old, "new_string": new}
        return Call("replace", arguments | {"instruction": "Change the line."})

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def loom_name(self, tool):
        return f"mcp_loom_{tool}"

    def loom(self, tool, **arguments):
        return Call(self.loom_name(tool), arguments)


class Opencode(Editor):
    name = "opencode"

    def consent(self):
        """opencode asks nothing about a folder, a server or a plugin."""

    def command(self, prompt, url):
        settings = {
            "provider": {"anthropic": {"options": {"baseURL": f"{url}/v1", "apiKey": KEY}}},
            # Left to itself it asks before it reads `.env`, which would hide Loom's refusal.
            "permission": {"read": "allow"},
        }
        command = [program("opencode"), "run", "--model", "anthropic/claude-sonnet-4-5"]
        return [*command, *prompt.split()], {"OPENCODE_CONFIG_CONTENT": json.dumps(settings)}

    def read(self, path):
        return Call("read", {"filePath": str(self.project / path)})

    def search(self, pattern, path="."):
        return Call("grep", {"pattern": pattern, "path": str(self.project / path)})

    def write(self, path, text):
        return Call("write", {"filePath": str(self.project / path), "content": text})

    def edit(self, path, old, new):
        arguments = {"filePath": str(self.project / path), "oldString": old, "newString": new}
        return Call("edit", arguments)

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run a command"})

    def loom_name(self, tool):
        return f"loom_{tool}"

    def loom(self, tool, **arguments):
        return Call(self.loom_name(tool), arguments)


EDITORS = (ClaudeCode, Codex, Gemini, Opencode)
