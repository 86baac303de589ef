"""Mixed concurrent calls on a real server, amid kills, cancellations, a full disk and limits.

    python tests/chaos/run.py --calls 100000 --kills 1000 --seed 1

The seed fixes the calls and the choice of faults. Timing is still the machine's.

Workers' processes, actors, the indexer and the spawner are killed at random. `--faults` chooses
among these others, and `--log` keeps the server's log.

- `cancel`, once in about 50 calls: A call in flight is cancelled.
- `interrupt`, once in about 250 calls: A 60-file plan is cancelled or killed in mid-commit. Three
  tools then look at its files at once.
- `disk`, once in about 500 calls: The tmpfs that holds the project, the state and the temp folder
  is full for 50 to 300 ms. If `unshare` cannot make a mount namespace, the run says that it left
  this out.
- `limits`, once in about 500 calls: For as long, the server or its workers may open at most three
  more descriptors, or write files of at most 4 KiB.

It fails if a request gets two answers, or none without being cancelled; an acknowledged edit or
decision is lost; a refused edit is made; a file is torn; a later call sees half of a plan; or a
temporary file or a process is left. Only during a full disk or a limit does it excuse `io_error`,
and half of a plan in a result that warns that the repair has not yet been possible.

It also fails if threads, descriptors or resident memory grow by a fifth, between the medians of the
second and the last fifth of the run. From about 11,000 calls on, that is judged for the server and
for its workers together. Kills would hide one worker's leak, so a tenth more calls follow without
faults, and from 20,000 calls on each worker is judged over those, with a slack of 2 in each
measure.
"""

import argparse
import json
import os
import random
import resource
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, redirect_stdout, suppress
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from chaos.calls import WIDE, Call, Calls
from chaos.growth import Growth
from chaos.hardships import Disk, enter_namespace, limited
from support.waiting import all_end
from support.wire import OLD, Wire

WINDOW = 12
FAULTS = {"cancel": 50, "interrupt": 250, "disk": 500, "limits": 500}
"""The faults besides kills, each with the mean number of calls between two of them."""
CUT_OFF = ("error[crashed]", "error[unavailable]", "error[command_failed]", "-32603")
"""What a kill may cost a call."""
STARVED = ("error[io_error]",)
"""What a full disk or a limit may also cost a call. Any other failure is a fault."""


class Storm:
    def __init__(self, wire, calls, disk, seed):
        self.wire, self.calls, self.full_disk = wire, calls, disk and disk.full
        self.random = random.Random(f"faults {seed}")
        self.server = psutil.Process(wire.process.pid)
        self.waiting, self.cancelled = {}, {}
        """For each request that may yet be answered, its call and when it was sent."""
        self.tally = Counter()
        self.broken = defaultdict(list)
        """For each promise that was broken, the evidence."""
        self.spells = ThreadPoolExecutor(1)
        self.spell, self.spell_ended = self.spells.submit(lambda: None), 0

    def send(self, call):
        id = self.wire.begin(call.tool, **call.arguments)
        self.waiting[id] = call, time.monotonic()
        return id

    def kill(self):
        kinds = ["process", "process", "indexer", "spawner", "actor", "upper actor"]
        kind = self.random.choice(kinds)
        number = self.random.randrange(1 << 30)
        victims = [process for process in self.workers() if _role(process) == kind]
        if victims:
            with suppress(psutil.NoSuchProcess):
                victims[number % len(victims)].kill()
        else:
            kind = "upper actor" if kind == "upper actor" else "actor"
            self.send(Call("strike", {"number": number, "upper": kind == "upper actor"}))
        self.tally[f"kills of {'an' if kind[0] in 'aiu' else 'a'} {kind}"] += 1

    def cancel(self, id=None):
        id = id or [*self.waiting][self.random.randrange(1 << 30) % len(self.waiting)]
        self.wire.notify("notifications/cancelled", requestId=id)
        self.cancelled[id] = self.waiting.pop(id)
        self.tally["cancellations"] += 1

    def interrupt(self):
        """Cancel a wide plan, or kill its worker, in mid-commit. Then look at its files at once."""
        token = f"t0{self.tally['calls']}"
        sign = self.calls.project / self.random.choice(["wide", WIDE[0], WIDE[1]])
        by_kill = self.random.random() < 0.3
        before, workers = sign.stat().st_mtime_ns, self.workers()
        id = self.send(self.calls.plan_of(token, WIDE))
        deadline = time.monotonic() + 1
        while sign.stat().st_mtime_ns == before and time.monotonic() < deadline:
            time.sleep(0.0002)
        begun = sign.stat().st_mtime_ns != before
        if by_kill:
            for process in workers:
                with suppress(psutil.Error):
                    if any("/locks/" in file.path for file in process.open_files()):
                        process.kill()
            self.settle(lambda: id not in self.waiting)
        else:
            self.cancel(id)
        self.tally["plans interrupted in mid-commit"] += begun
        witnesses = {self.send(call) for call in self.calls.witnesses(token)}
        self.settle(lambda: not witnesses & self.waiting.keys())

    def disk(self):
        self.begin_spell("full disks", self.full_disk(self.random.choice([0, 0, 1, 4, 70]) << 12))

    def limits(self):
        limit, amount = self.random.choice(
            [(resource.RLIMIT_NOFILE, spare) for spare in (0, 1, 3)]
            + [(resource.RLIMIT_FSIZE, size) for size in (0, 100, 4096)]
        )
        victims = self.random.choice([[self.server], self.workers()])
        self.begin_spell("limits", limited(self.family, victims, limit, amount))

    def begin_spell(self, name, hardship):
        """A spell ends by the clock, so that a server which waits it out is not waited for."""
        seconds, begun = self.random.uniform(0.05, 0.3), threading.Event()

        def last():
            try:
                with hardship:
                    begun.set()
                    time.sleep(seconds)
            finally:
                begun.set()
                self.spell_ended = time.monotonic()

        if self.spell.done():
            self.spell.result()
            self.spell = self.spells.submit(last)
            begun.wait()
            self.tally[name] += 1

    def settle(self, enough):
        while not enough():
            self.judge(self.wire.expect(lambda message: "method" not in message))
        self.wire.unclaimed.clear()

    def judge(self, answer):
        """A cancelled call may have one answer, which crossed its cancellation, or none."""
        sent = self.waiting.pop(answer["id"], None) or self.cancelled.pop(answer["id"], None)
        if not sent:
            self.broken["a second answer came"].append(answer)
            return
        call, began = sent
        if "error" in answer:
            failure, text = str(answer["error"]["code"]), answer["error"]["message"]
        else:
            text = answer["result"]["content"][0]["text"]
            failure = answer["result"].get("isError") and text.partition(":")[0]
        self.tally[failure or "ok"] += 1
        starved = not self.spell.done() or began < self.spell_ended
        evidence = f"{call.tool}{' in a spell' * starved}: {text!r}"
        if not failure:
            try:
                call.check(text)
            except AssertionError as error:
                # A repair may need room too. Until it has that, each result must say so.
                if starved and "half of a plan" in str(error) and "may be mixed" in text:
                    self.tally["mixed files seen, with a warning"] += 1
                else:
                    self.broken[str(error)].append(evidence)
        elif failure not in CUT_OFF:
            if call.token:
                self.calls.refused.append((call.token, evidence))
            if not (starved and failure in STARVED):
                self.broken[f"a call failed as {failure}"].append(evidence)

    def family(self):
        """The server and its processes, with the keepers of any spawner that was killed."""
        found = {self.server, *self.server.children(recursive=True)}
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                is_stray = process not in found and process.name() == "loom keeper"
                if is_stray and process.cwd() == str(self.calls.project):
                    found |= {process, *process.children(recursive=True)}
        return found

    def workers(self):
        """Workers, their keepers and the indexer run the server's Python. Commands do not."""
        found, python = [], self.server.exe()
        for process in self.family() - {self.server}:
            self.calls.pids.add(process.pid)
            with suppress(psutil.Error):
                if process.exe() == python:
                    found.append(process)
        return sorted(found, key=lambda process: process.pid)

    def run(self, calls, kills=0, faults=()):
        """Make calls amid these faults, and return how the processes grew."""
        growth = Growth(self.server)
        for number in range(1, calls + 1):
            self.settle(lambda: len(self.waiting) < WINDOW)
            self.send(self.calls.draw(f"t{self.tally['calls'] + 1}"))
            self.tally["calls"] += 1
            for fault in [name for name in faults if self.random.random() < 1 / FAULTS[name]]:
                getattr(self, fault)()
            if kills and number % (calls // kills) == 0:
                self.kill()
            if number % 100 == 0 and self.spell.done():
                growth.sample(self.workers())
        self.spell.result()
        self.settle(lambda: not self.waiting)
        return growth

    def end(self):
        process, project = self.wire.process, self.calls.project
        self.workers()
        process.stdin.close()
        assert process.wait(10) == 0
        for message in map(json.loads, process.stdout):
            if "id" in message:
                self.judge(message)
        all_end([pid for pid in self.calls.pids if _is_ours(pid, project)] or [process.pid])


def _role(process):
    with suppress(psutil.Error):
        return {"loom feed": "indexer", "loom spawner": "spawner"}.get(process.name(), "process")
    return None


def _is_ours(pid, project):
    """In a long run, a process id may have come round to another program."""
    with suppress(psutil.Error):
        return psutil.Process(pid).cwd() == str(project)
    return False


def storm(folder, options, disk):
    """Run it with the project, the state and the server's temp folder all inside `folder`."""
    for name in "project", "temp":
        (folder / name).mkdir()
    os.environ.update({f"XDG_{k}_HOME": f"{folder}/{k}" for k in ("CONFIG", "STATE", "CACHE")})
    for role in "AUTHOR", "COMMITTER":
        os.environ.update({f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "t@example.com"})
    calls = Calls(folder / "project", random.Random(options.seed))
    script = (sys.executable, Path(__file__).with_name("server.py"))
    environment = os.environ | {"TMPDIR": f"{folder}/temp"}
    with Wire(calls.project, command=script, revision=OLD, env=environment) as wire:
        run = Storm(wire, calls, disk, options.seed)
        with run.spells:
            rough = run.run(options.calls, options.kills, options.faults)
        # Amid kills no worker lives long enough for a leak to show.
        calm = run.run(options.calls // 10 if options.calm is None else options.calm)
        run.end()
    for promise, evidence in calls.audit():
        run.broken[promise].append(evidence)
    if run.tally["ok"] <= options.calls / 2:
        run.broken["most calls failed"].append(run.tally["ok"])
    lines = []
    for name, early, late, grown in [*rough.of_the_whole(), *calm.of_each_process()]:
        lines.append(f"{name}: {early}, then {late}")
        if grown:
            run.broken[f"{' and '.join(grown)} grew"].append(lines[-1])
    return run, lines


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for name, default in ("calls", 100_000), ("kills", 1000), ("seed", 1):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--calm", type=int, help="calls without faults at the end: a tenth more")
    parser.add_argument("--faults", nargs="*", choices=FAULTS, default=[*FAULTS])
    parser.add_argument("--log", default=os.devnull, help="a file for the server's log")
    options, began = parser.parse_args(), time.monotonic()
    if "disk" in options.faults and not enter_namespace():
        print("The full disk is left out: `unshare` cannot make a private mount namespace here.")
        options.faults.remove("disk")
    with (
        tempfile.TemporaryDirectory() as folder,
        Disk(folder) if "disk" in options.faults else nullcontext() as disk,
        open(options.log, "w") as log,
        redirect_stdout(log),  # Wire prints the server's log.
    ):
        run, growth = storm(Path(folder).resolve(), options, disk)
    print(f"{time.monotonic() - began:.0f} s:", json.dumps(run.tally, sort_keys=True))
    print("Median threads, descriptors and MiB, in the second fifth and in the last:")
    print(*(f"  {line}" for line in growth or ["too few calls to tell"]), sep="\n")
    for promise, evidence in run.broken.items():
        print(f"Broken {len(evidence)} times: {promise}")
        print(*(f"  {str(each)[:400]}" for each in evidence[:5]), sep="\n")
    return bool(run.broken)


if __name__ == "__main__":
    sys.exit(main())
