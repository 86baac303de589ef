"""An editor's side of `loom hook`. The test's process stands for the editor."""

import itertools
import json
import subprocess
import sys

from support.command import SERVE, run_loom

FILES = {"src/app.py": "x = 1\n", "src/util.py": "y = 2\n", "README.md": "hello\n"}
_CALLS = itertools.count()


class ClaudeCode:
    """One conversation. Each method returns what the hook said, which is empty for nothing."""

    def __init__(self, cwd, env=None):
        self.cwd, self.env, self.session, self.call = cwd, env, f"s{next(_CALLS)}", {}

    def event(self, name, **fields):
        usual = {"session_id": self.session, "cwd": str(self.cwd), "hook_event_name": name}
        return json.dumps(usual | fields)

    def send(self, name, **fields):
        event = self.event(name, **fields)
        done = run_loom(self.cwd, "hook", "claude-code", input=event, env=self.env)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)["hookSpecificOutput"] if done.stdout else {}

    def told(self, name, **fields):
        return self.send(name, **fields).get("additionalContext", "")

    def before(self, tool, **arguments):
        """The reason for a refusal."""
        self.call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"t{next(_CALLS)}"}
        said = self.send("PreToolUse", **self.call)
        assert said.get("permissionDecision", "deny") == "deny"
        return said.get("permissionDecisionReason", "")

    def after(self, name="PostToolUse"):
        return self.told(name, **self.call)

    def read(self, path):
        assert not self.before("Read", file_path=str(path))
        return self.after()


def hook_calls(server):
    from loom.services.control.client import servers

    [status] = [each for each in servers() if each["pid"] == server.process.pid]
    return [call for call in status["calls"] if call["tool"] == "loom_hook"]


def as_another_editor(editor, tool, **arguments):
    """The hook's output, when a process that did not start the server runs it."""
    return from_another_process(editor.event("PreToolUse", tool_name=tool, tool_input=arguments))


def from_another_process(event):
    script = "import subprocess, sys; subprocess.run(sys.argv[1:])"
    command = [sys.executable, "-c", script, SERVE[0], "hook", "claude-code"]
    return subprocess.run(command, input=event, text=True, capture_output=True, timeout=60).stdout
