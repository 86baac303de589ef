"""Fail or kill a changeset at every system call in turn, and then its recovery.

    python tests/faults/run.py
    python tests/faults/run.py two-links rename --stages 1 3
    python tests/faults/run.py two-links --replay commit:death@70,early append:a recover:EIO@9

It needs Linux, glibc 2.33 or later, and `cc`.

A preloaded library counts and fails the calls on the project and the state folder. The scenarios
cover creates, edits, deletes, renames, modes, hard and symbolic links, and folders. The stages are:

- Stage 1: Each call of the commit meets ENOSPC, EIO or EACCES, as far as it can give them, once or
  from then on. The process is also killed before each call that changes the disk, in a failed
  commit's clean-up too. A write may first be cut short, early or before its last byte.
- Stage 2: From each distinct state that is left, each call of the recovery meets the same faults.
- Stage 3: After either, a user appends to, replaces, recreates or deletes a file, or makes the
  plan's own change by hand.
- Stage 4: After stage 1 and an edit, each call of the recovery meets one of its faults, in
  rotation. `--every-fault` tries them all.

Each point ends with a clean recovery. It fails unless:

- Every file is old, new or the user's, and the user's edits are untouched.
- With no outside edit, the files are all old or all new.
- The files agree with the call's answer, and an answer of "done" was true when it was given.
- No temporary file or new empty folder is left in the project, and no hard link is broken.
- A torn file that the user has edited has its old content in a plain file in the state folder.

A failure is printed with the arguments that replay it. The files are in /dev/shm, unless `--folder`
names another file system. `--stages 1 3` takes only a few minutes.
"""

import argparse
import itertools
import os
import shutil
import sys
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from faults import shim
from faults.scenarios import SCENARIOS
from faults.trial import EDITS, EVERY_FILE, Step, Tree, Trial

STAGES = [
    "a fault in the commit",
    "then a fault in the recovery",
    "either, then an outside edit",
    "an outside edit, then a fault in the recovery",
]


class Search:
    """The points of one scenario. A stage goes on from each distinct state that others left."""

    def __init__(self, folder, scenario):
        self.folder, self.scenario = folder, scenario
        self.points, self.failures = Counter(), defaultdict(list)
        self.states, self.courses = set(), set()

    def run(self, stages, every_fault):
        committed = [*filter(None, (self.check(1, s, self.trial(s)) for s in self.commits()))]
        recovered = self.recoveries(2, committed) if 2 in stages else []
        if 3 in stages:
            edited = self.edits(committed)
            self.edits(recovered)
            if 4 in stages:
                self.recoveries(4, edited, every_fault)

    def check(self, stage, steps, trial):
        """Finish a trial. Returns its steps if they led to a state that was not seen before."""
        state = trial.fingerprint() if stage < 4 else None
        self.count(stage, steps, trial.finish())
        if not state or state in self.states:
            return None
        self.states.add(state)
        if steps[-1].verb not in EDITS and steps[-1].detail.die_at:
            acted = self.trial(steps, kills=False).fingerprint()
            assert acted[0] == state[0], f"not repeatable: {[*map(str, steps)]}"
        return steps

    def count(self, stage, steps, problems):
        self.points[STAGES[stage - 1]] += 1
        for problem in problems:
            self.failures[problem].append(tuple(steps))

    def trial(self, steps, kills=True):
        return Trial(self.folder, self.scenario, steps, kills)

    def commits(self):
        """Each fault at each call, and death at each step of a failed commit's own clean-up."""
        yield [Step("commit")]
        calls = self.trial([Step("commit")]).calls()
        assert any(call.traits & shim.DATA for call in calls), "The shim sees no writes."
        for call in calls:
            for fault in shim.faults_at(call):
                yield [Step("commit", fault)]
                if call.traits & shim.SPACE and fault.error == "ENOSPC" and not fault.lasting:
                    for later in self.trial([Step("commit", fault)]).calls()[call.number :]:
                        if later.traits & shim.CHANGE:
                            yield [Step("commit", fault._replace(die_at=later.number))]

    def recoveries(self, stage, stories, every_fault=True):
        """Faults at each call of each distinct recovery: of other files, or by other calls.

        Without `every_fault`, a call meets one of its faults, and the recoveries take turns.
        """
        fresh = []
        for turn, steps in enumerate(stories):
            trial = self.trial(steps, kills=False)
            project, _ = trial.fingerprint()
            problems = trial.finish()
            if (course := (project, trial.course())) not in self.courses:
                self.courses.add(course)
                faults = [[*shim.faults_at(call)] for call in trial.calls()]
                if not every_fault:
                    faults = [[some[(turn + n) % len(some)]] for n, some in enumerate(faults)]
                fresh += self.recover_with(stage, steps, itertools.chain(*faults), problems)
        return fresh

    def recover_with(self, stage, steps, faults, problems):
        """A recovery that changes nothing ends as `steps` did, and the next can use its files."""
        trial = None
        for fault in faults:
            if not trial:
                trial = self.trial(steps, kills=False)
                before = vars(Tree(self.folder)), len(trial.problems)
            trial.take(step := Step("recover", fault))
            if (vars(Tree(self.folder)), len(trial.problems)) == before:
                self.count(stage, [*steps, step], problems)
                continue
            if story := self.check(stage, [*steps, step], trial):
                yield story
            trial = None

    def edits(self, stories):
        plan = SCENARIOS[self.scenario].plan
        edits = [Step(verb, name) for verb in EDITS for name in plan]
        if len(plan) > 1:
            edits.append(Step("by-hand", EVERY_FILE))
        fresh = []
        for steps in ([*steps, edit] for steps in stories for edit in edits):
            trial = self.trial(steps)
            if trial.users and self.check(3, steps, trial):
                fresh.append(steps)
        return fresh


def replay(folder, scenario, words):
    trial = Trial(folder, scenario, [])
    for step in map(Step.parse, words):
        trial.take(step)
        tell(trial, step)
    problems = trial.finish()
    tell(trial, Step("recover"))
    print("Broken:", "; ".join(problems) or "nothing")
    return bool(problems)


def tell(trial, step):
    print(step)
    if step.verb not in EDITS:
        for call in trial.calls():
            struck = call.number in (step.detail.fail_at, step.detail.die_at)
            print(f"  {'>' if struck else ' '} {call.number:3} {call.name} {call.path}")
        print("  answer:", trial.logs[-1][1])
    print("  files:", trial.describe())


def search(folder, scenarios, stages, every_fault):
    points, kinds, failed, began = Counter(), Counter(), 0, time.monotonic()
    for scenario in scenarios:
        found = Search(folder, scenario)
        found.run(stages, every_fault)
        points += found.points
        failed += len({story for stories in found.failures.values() for story in stories})
        print(f"{found.points.total():7,} points: {scenario}")
        for problem, stories in found.failures.items():
            kinds[problem] += len(stories)
            print(f"{len(stories):11,} failures: {problem}")
            print(f"{'':11} such as: {scenario} --replay", *min(stories, key=len))
        sys.stdout.flush()
    print("In all:")
    for stage, count in points.items():
        print(f"{count:7,} points: {stage}")
    for problem, count in kinds.items():
        print(f"{count:7,} failures: {problem}")
    seconds = f"{time.monotonic() - began:.0f} s, {sum(os.times()[:4]):.0f} s of CPU"
    print(f"{points.total():,} points, {failed:,} failures ({seconds})")
    return bool(failed)


def make_folder(parent):
    """The name is not random, because paths pick locks, and so can change the calls' numbers."""
    numbers = itertools.count()
    while True:
        with suppress(FileExistsError):
            os.mkdir(folder := f"{parent}/loom-faults-{next(numbers)}", 0o700)
            return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("scenarios", nargs="*", help=f"any of: {', '.join(SCENARIOS)}")
    stages = "; ".join(f"{number}: {stage}" for number, stage in enumerate(STAGES, 1))
    parser.add_argument("--stages", nargs="+", type=int, default=[1, 2, 3, 4], help=stages)
    parser.add_argument("--every-fault", action="store_true", help="at each call of the last stage")
    parser.add_argument("--replay", nargs="+", metavar="STEP", help="show one point, call by call")
    parser.add_argument("--folder", default="/dev/shm", help="where the trials' files go")
    options = parser.parse_args()
    if unknown := {*options.scenarios} - {*SCENARIOS}:
        parser.error(f"there is no scenario {unknown.pop()}; --help lists them")
    if options.replay and len(options.scenarios) != 1:
        parser.error("--replay takes one scenario, named before it")
    shim.preload()
    os.umask(0o022)
    folder = make_folder(os.path.realpath(options.folder))
    try:
        if options.replay:
            return replay(folder, *options.scenarios, options.replay)
        return search(folder, options.scenarios or SCENARIOS, options.stages, options.every_fault)
    finally:
        shutil.rmtree(folder)


if __name__ == "__main__":
    sys.exit(main())
