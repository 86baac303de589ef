"""Fail or kill a changeset at every system call in turn, and then its recovery.

    python tests/faults/run.py
    python tests/faults/run.py two-links rename --stages 2
    python tests/faults/run.py two-links --replay commit:death@70,early append:a recover:EIO@9

It needs Linux, glibc 2.33 or later, and `cc`.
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
from faults.trial import EDITS, EVERY_FILE, Step, Trial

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
        committed = self.stage(0, self.commits())
        recovered = self.stage(1, self.recoveries(committed)) if stages > 1 else []
        if stages > 2:
            edited = self.stage(2, self.edits(committed))
            self.stage(2, self.edits(recovered), last=True)
            if stages > 3:
                self.stage(3, self.recoveries(edited, every_fault), last=True)

    def stage(self, number, stories, last=False):
        """Check each list of steps, and return those that led to a state not seen before."""
        fresh = []
        for steps in stories:
            trial = self.trial(steps)
            if steps[-1].verb in EDITS and not trial.users:
                continue
            if not last and (state := trial.fingerprint()) not in self.states:
                self.states.add(state)
                fresh.append(steps)
            self.points[STAGES[number]] += 1
            for problem in trial.finish():
                self.failures[problem].append(tuple(steps))
            if fresh and fresh[-1] is steps:
                again = self.trial([])
                for step in steps:
                    again.take(step, kills=False)
                assert again.fingerprint()[0] == state[0], f"not repeatable: {[*map(str, steps)]}"
        return fresh

    def trial(self, steps):
        return Trial(self.folder, self.scenario, steps)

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

    def recoveries(self, stories, every_fault=True):
        """Faults at each call of each distinct recovery: of other files, or by other calls.

        Without `every_fault`, a call meets one of its faults, and the recoveries take turns.
        """
        for turn, steps in enumerate(stories):
            trial = self.trial(steps)
            project, _ = trial.fingerprint()
            trial.take(Step("recover"))
            if (course := (project, trial.course())) in self.courses:
                continue
            self.courses.add(course)
            for call in trial.calls():
                faults = list(shim.faults_at(call))
                for fault in (
                    faults if every_fault else [faults[(turn + call.number) % len(faults)]]
                ):
                    yield [*steps, Step("recover", fault)]

    def edits(self, stories):
        plan = SCENARIOS[self.scenario].plan
        edits = [Step(verb, name) for verb in EDITS for name in plan]
        if len(plan) > 1:
            edits.append(Step("by-hand", EVERY_FILE))
        return ([*steps, edit] for steps in stories for edit in edits)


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
    parser.add_argument("--stages", type=int, default=len(STAGES), help="; ".join(STAGES))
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
