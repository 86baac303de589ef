"""An editor's side of `loom hook`. The test's process stands for the editor."""

import itertools
import json

from support.command import run_loom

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
