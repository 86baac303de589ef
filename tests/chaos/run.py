"""Mixed concurrent calls on a real server, while its processes and actors are killed.

    python tests/chaos/run.py --calls 100000 --kills 1000 --seed 1

The seed fixes the calls and the choice of victims. Timing is still the machine's.
"""

import argparse
import json
import os
import random
import re
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.command import run_loom
from support.repos import commit, git
from support.waiting import all_end
from support.wire import OLD, Wire

WINDOW = 12
FILES = [f"f{number}.txt" for number in range(40)]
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
EXCUSED = ("error[crashed]", "error[unavailable]", "error[command_failed]", "-32603")
"""What a kill may cost a call. Any other failure is a fault."""


class Storm:
    def __init__(self, wire, project, seed):
        self.wire, self.project = wire, project
        self.random = random.Random(seed)
        self.server = psutil.Process(wire.process.pid)
        self.waiting = {}
        """For each request in flight, what to do with its text if it succeeds."""
        self.tally = Counter()
        self.pids = set()
        self.edits, self.decisions, self.pairs = [], [], []
        self.samples = []

    def call(self, token):
        [kind] = self.random.choices(list(MIX), list(MIX.values()))
        tool, arguments, check = getattr(self, kind)(token, self.random.choice(FILES))
        self.waiting[self.wire.begin(tool, **arguments)] = check
        self.tally["calls"] += 1

    def read(self, token, name):
        def check(text):
            assert WHOLE.fullmatch(text), f"{name} was read torn"

        return "file_read", {"path": name}, check

    def edit(self, token, name):
        arguments = {"path": name, "old_string": "END\n", "new_string": f"{token}\nEND\n"}
        return "file_edit", arguments, lambda _: self.edits.append((name, token))

    def plan(self, token, _):
        names = self.random.sample(FILES, 2)
        self.pairs.append((names, token))
        steps = [{"op": "replace", "path": n, "old": "END", "new": f"{token}\nEND"} for n in names]
        return "execute_plan", {"operations": steps}, lambda _: self.edits.append((names[0], token))

    def search(self, token, name):
        name, token = self.edits[-1] if self.edits else (name, "BEGIN")

        def check(text):
            assert f"{name}:" in text, f"a search missed {token} in {name}: {text}"

        return "content_search", {"pattern": f"^{token}$"}, check

    def list(self, token, name):
        def check(text):
            assert text.splitlines()[0] == name

        return "file_search", {"pattern": name}, check

    def decide(self, token, _):
        arguments = {"node_type": "decision", "title": token}
        return "decision_log", arguments, lambda _: self.decisions.append(token)

    def shell(self, token, _):
        def check(text):
            assert text.split()[0] == token
            self.pids.add(int(text.split()[1]))

        return "shell", {"command": f"setsid sleep 600 & echo {token} $!"}, check

    def git(self, token, _):
        return "git", {"operation": "status"}, lambda _: None

    def kill(self):
        kind = self.random.choice(["process", "process", "indexer", "actor", "upper actor"])
        number, below = self.random.randrange(1 << 30), self.server.children(recursive=True)
        self.pids.update(process.pid for process in below)
        victims = [process for process in below if _role(process) == kind]
        if victims:
            with suppress(psutil.NoSuchProcess):
                victims[number % len(victims)].kill()
        else:
            kind = "upper actor" if kind == "upper actor" else "actor"
            strike = self.wire.begin("strike", number=number, upper=kind == "upper actor")
            self.waiting[strike] = lambda _: None
        self.tally[f"kills of an {kind}".replace("an p", "a p")] += 1

    def settle(self, down_to):
        while len(self.waiting) > down_to:
            answer = self.wire.expect(lambda message: "method" not in message)
            check = self.waiting.pop(answer["id"], None)
            assert check, f"a second answer came: {answer}"
            if "error" in answer:
                failure = str(answer["error"]["code"])
            else:
                text = answer["result"]["content"][0]["text"]
                failure = answer["result"].get("isError") and text.partition(":")[0]
            assert not failure or failure in EXCUSED, answer
            self.tally[failure or "ok"] += 1
            if not failure:
                check(text)

    def sample(self):
        server = self.server
        self.samples.append(
            (server.num_threads(), server.num_fds(), server.memory_info().rss >> 20)
        )

    def audit(self):
        """After the server has gone. Starting another repairs what a killed worker left."""
        assert run_loom(self.project, "call", "directory_list").returncode == 0
        lines = {}
        for name in FILES:
            text = (self.project / name).read_text()
            lines[name] = Counter(text.split())
            assert WHOLE.fullmatch(text) and max(lines[name].values()) == 1, f"{name} is torn"
        assert all(token in lines[name] for name, token in self.edits), "an edit was lost"
        for (first, second), token in self.pairs:
            assert lines[first][token] == lines[second][token], f"plan {token} is half applied"
        assert not git(self.project, "ls-files", "--others"), "a file was left"
        exported = self.project.parent / "decisions.jsonl"
        assert run_loom(self.project, "decisions", "export", exported).returncode == 0
        titles = {json.loads(line).get("title") for line in exported.read_text().splitlines()}
        assert titles >= {*self.decisions}, "a decision was lost"


def _role(process):
    """Workers, their keepers and the indexer are Loom's. Commands are the user's."""
    with suppress(psutil.Error):
        line = " ".join(process.cmdline())
        if "loom_supervisors.keeper" in line:
            return "indexer" if "index" in line.rpartition(" call ")[2] else "process"
    return None


def storm(project, calls, kills, seed):
    """The tally, and samples of threads, descriptors and MiB. A broken promise raises."""
    git(project, "init", "-q")
    commit(project, dict.fromkeys(FILES, "BEGIN\nEND\n"))
    script = (sys.executable, Path(__file__).with_name("server.py"))
    with Wire(project, command=script, revision=OLD) as wire:
        run = Storm(wire, project, seed)
        for number in range(1, calls + 1):
            run.settle(WINDOW - 1)
            run.call(f"t{number}")
            if number % (calls // kills) == 0:
                run.kill()
                run.sample()
                wire.unclaimed.clear()
        run.settle(0)
        run.pids.update(process.pid for process in run.server.children(recursive=True))
        wire.process.stdin.close()
        assert wire.process.wait(10) == 0
        assert not [line for line in wire.process.stdout if "id" in json.loads(line)]
        all_end([pid for pid in run.pids if _is_ours(pid, project)] or [wire.process.pid])
    run.audit()
    assert run.tally["ok"] > calls / 2, run.tally
    return run.tally, run.samples


def _is_ours(pid, project):
    """In a long run, a process id may have come round to another program."""
    with suppress(psutil.Error):
        return psutil.Process(pid).cwd() == str(project)
    return False


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for name, default in ("calls", 100_000), ("kills", 1000), ("seed", 1):
        parser.add_argument(f"--{name}", type=int, default=default)
    options, began = parser.parse_args(), time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        (project := Path(folder, "project").resolve()).mkdir()
        os.environ.update({f"XDG_{k}_HOME": f"{folder}/{k}" for k in ("CONFIG", "STATE", "CACHE")})
        for role in "AUTHOR", "COMMITTER":
            os.environ.update({f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "t@example.com"})
        with open(os.devnull, "w") as sys.stdout:  # Wire prints the server's log of every kill.
            tally, samples = storm(project, options.calls, options.kills, options.seed)
        sys.stdout = sys.__stdout__
    print(f"{time.monotonic() - began:.0f} s:", json.dumps(tally, sort_keys=True))
    fifth = len(samples) // 5
    early, late = (
        [median(column) for column in zip(*part, strict=True)]
        for part in (samples[fifth : 2 * fifth], samples[-fifth:])
    )
    print(f"Median threads, descriptors and MiB in the second fifth: {early}; in the last: {late}")
    assert all(after <= before * 1.2 for before, after in zip(early, late, strict=True))


if __name__ == "__main__":
    main()
