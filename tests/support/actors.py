"""Actors that record what happens to them, for the tests of loom_supervisors."""

import threading
from collections import defaultdict

from loom_supervisors import Actor, Address, ChildSpec
from support.waiting import until


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


class Gate:
    """Holds whoever calls it until the test opens it."""

    def __init__(self):
        self._reached = threading.Event()
        self._open = threading.Event()

    def __call__(self):
        self._reached.set()
        assert self._open.wait(60)

    def reached(self):
        assert self._reached.wait(10)

    def open(self):
        self._open.set()


def fail(error=None):
    raise error or RuntimeError("boom")


class Probe(Actor):
    """Runs each message, which is a function. `start` and `stop` run in its hooks."""

    def __init__(self, start=lambda: None, stop=lambda: None):
        super().__init__()
        self._start, self._stop = start, stop

    def on_start(self):
        self._start()

    def on_stop(self):
        self._stop()

    def on_message(self, message):
        message()

    def on_call(self, message, reply):
        reply.set_result(message())


class Lab:
    """Makes probes whose starts and stops go in one log, and ends them after the test."""

    def __init__(self):
        self.log = []
        self.clock = Clock()
        self.bad_starts = defaultdict(int)
        self._addresses = defaultdict(Address)
        self._roots = []
        self._gates = []

    def __getitem__(self, id):
        return self._addresses[id].wait(10)

    def spec(self, id, start=lambda: None, stop=lambda: None, **options):
        def starting():
            if self.bad_starts[id]:
                self.bad_starts[id] -= 1
                self.log.append(f"fail {id}")
                fail()
            start()
            self.log.append(f"start {id}")

        def stopping():
            stop()
            self.log.append(f"stop {id}")

        address = self._addresses[id]
        return ChildSpec(id, lambda: Probe(starting, stopping), address=address, **options)

    def specs(self, ids):
        return [self.spec(id) for id in ids]

    def start(self, actor):
        self._roots.append(actor)
        return actor.start()

    def gate(self):
        self._gates.append(Gate())
        return self._gates[-1]

    def take(self):
        """The log since it was last taken."""
        taken, self.log = self.log, []
        return taken

    def end(self, supervisor, id, how=lambda actor: actor.tell(fail)):
        """End a child, by default with a crash, and wait until its supervisor has acted."""
        flush(supervisor)
        actor, heard = self[id], threading.Event()
        actor.monitor(lambda _: heard.set())  # Monitors run in order, so the supervisor's has.
        how(actor)
        assert heard.wait(10)
        flush(supervisor)

    def close(self):
        for root in self._roots:
            root.kill()
        for gate in self._gates:
            gate.open()


def flush(supervisor):
    """Wait until a supervisor has handled what is in its mailbox, or has ended."""
    supervisor.call(lambda: None).exception(10)


def states(supervisor):
    return {child.id: child.state for child in supervisor.which_children()}


def all_run(supervisor):
    until(lambda: set(states(supervisor).values()) == {"running"})
    flush(supervisor)
