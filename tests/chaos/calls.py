"""The calls of a chaos run, what each answer must say, and what must be on the disk afterwards."""

import json
import os
import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from support.command import run_loom
from support.repos import commit, git

FILES = [f"f{number}.txt" for number in range(40)]
WIDE = [f"wide/w{number:02}.txt" for number in range(60)]
"""The files of a plan whose commit is long enough to interrupt."""
LINKED = WIDE[::20]
"""These have a second name, and so are written in place."""
WHOLE = re.compile(r"BEGIN\n(?:t\d+\n)*END\n")
MIX = {
    "read": 45,
    "edit": 20,
    "plan": 5,
    "search": 10,
    "list": 8,
    "decide": 4,
    "shell": 6,
    "git": 2,
}


class Call(NamedTuple):
    tool: str
    arguments: dict
    check: Callable[[str], object] = lambda text: None
    """Takes the text of a success, and asserts what it must say."""
    token: str | None = None
    """The line that the call adds to files."""


class Calls:
    def __init__(self, project, random):
        self.project, self.random = project, random
        self.pids = set()
        self.decisions = []
        self.changes = {}
        """For each token, the files that it was sent to."""
        self.made, self.refused = [], []
        """The tokens whose call succeeded, and those whose call failed and was not cut off."""
        self.latest = FILES[0], "BEGIN"
        git(project, "init", "-q")
        commit(project, dict.fromkeys(FILES + WIDE, "BEGIN\nEND\n"))
        for number, name in enumerate(LINKED):
            os.link(project / name, project.parent / f"link{number}")

    def draw(self, token):
        [kind] = self.random.choices(list(MIX), list(MIX.values()))
        return getattr(self, kind)(token, self.random.choice(FILES))

    def read(self, token, name):
        def check(text):
            assert WHOLE.fullmatch(text.partition("[loom] ")[0]), "a file was read torn"

        return Call("file_read", {"path": name}, check)

    def edit(self, token, name):
        arguments = {"path": name, "old_string": "END\n", "new_string": f"{token}\nEND\n"}
        return self._change("file_edit", arguments, token, [name])

    def plan(self, token, _):
        return self.plan_of(token, self.random.sample(FILES, 2))

    def plan_of(self, token, names):
        steps = [{"op": "replace", "path": n, "old": "END", "new": f"{token}\nEND"} for n in names]
        return self._change("execute_plan", {"operations": steps}, token, names)

    def search(self, token, name):
        name, token = self.latest

        def check(text):
            assert f"{name}:" in text, "a search missed an acknowledged edit"

        return Call("content_search", {"pattern": f"^{token}$"}, check)

    def list(self, token, name):
        def check(text):
            assert text.splitlines()[0] == name, "a file search missed a file"

        return Call("file_search", {"pattern": name}, check)

    def decide(self, token, _):
        arguments = {"node_type": "decision", "title": token}
        return Call("decision_log", arguments, lambda _: self.decisions.append(token))

    def shell(self, token, _):
        def check(text):
            found = re.match(rf"{token} (\d+)", text)
            assert found, "a command's output was lost"
            self.pids.add(int(found[1]))

        return Call("shell", {"command": f"setsid sleep 600 & echo {token} $!"}, check)

    def git(self, token, _):
        return Call("git", {"operation": "status"})

    def witnesses(self, token):
        """Calls that would see what an interrupted plan of the WIDE files left behind."""

        def check(text):
            assert ".loom-" not in text, "a later call saw a temporary file"
            holders = set(re.findall(r"wide/w\d+\.txt", text))
            assert len(holders) in (0, len(WIDE)), "a later call saw half of a plan"

        return [
            Call("shell", {"command": f"grep -lx {token} wide/*; ls -A wide"}, check),
            Call("content_search", {"pattern": f"^{token}$", "path": "wide"}, check),
            Call("directory_list", {"path": "wide"}, check),
        ]

    def audit(self):
        """The promises that are broken on the disk, once the server has gone.

        Another is started first, to repair what was under way when the last worker was killed.
        """
        assert run_loom(self.project, "call", "directory_list").returncode == 0
        lines = {}
        for name in FILES + WIDE:
            text = (self.project / name).read_text()
            lines[name] = Counter(text.split())
            if not WHOLE.fullmatch(text) or max(lines[name].values()) > 1:
                yield "a file is torn", name
        found = {t: {t in lines[name] for name in names} for t, names in self.changes.items()}
        yield from (("a plan is half applied", t) for t in found if len(found[t]) > 1)
        yield from (("an acknowledged edit was lost", t) for t in self.made if False in found[t])
        for token, answer in self.refused:
            if True in found[token]:
                yield "a refused edit was made", answer
        for name in git(self.project, "ls-files", "--others").splitlines():
            yield "a file was left", name
        for name in LINKED:
            if (self.project / name).stat().st_nlink != 2:
                yield "a hard link was broken", name
        exported = self.project.parent / "decisions.jsonl"
        assert run_loom(self.project, "decisions", "export", exported).returncode == 0
        titles = {json.loads(line).get("title") for line in exported.read_text().splitlines()}
        yield from (("a decision was lost", title) for title in {*self.decisions} - titles)

    def _change(self, tool, arguments, token, names):
        def check(text):
            self.made.append(token)
            self.latest = names[0], token

        self.changes[token] = names
        return Call(tool, arguments, check, token)
