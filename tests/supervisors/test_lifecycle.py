"""How a supervisor checks, starts, manages and stops its children."""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from loom_supervisors import Actor, ChildSpec, Exit, StartError, Supervisor
from support.actors import Probe, fail, flush, states


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: ChildSpec("", Probe), "non-empty"),
        (lambda: ChildSpec("a", Probe()), "not be one"),
        (lambda: ChildSpec("a", Probe, restart="always"), "restart must be"),
        (lambda: ChildSpec("a", Probe, shutdown=-1), "shutdown must be"),
        (lambda: ChildSpec("a", Probe, shutdown=float("inf")), "shutdown must be"),
        (lambda: ChildSpec("a", Probe, significant=True), "cannot be significant"),
        (lambda: ChildSpec("good", Probe), "2 children have the id"),
        (lambda: Probe, "Expected a ChildSpec"),
    ],
)
def test_a_bad_spec_is_refused_before_any_child_starts(lab, make, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        Supervisor([lab.spec("good"), make()]).start()
    assert lab.log == []


@pytest.mark.parametrize("option", [{"strategy": "x"}, {"max_restarts": -1}, {"max_seconds": 0}])
def test_a_bad_option_is_refused_by_name(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        Supervisor(**option)


def test_the_defaults_are_those_of_otp(lab, monkeypatch):
    limits, wait = {}, Actor.wait

    def spy(self, timeout=None):
        limits[self.name] = timeout
        return wait(self, timeout)

    root = lab.start(Supervisor([ChildSpec("worker", Probe), ChildSpec("branch", Supervisor)]))
    assert ChildSpec("a", Probe).restart == "permanent"
    assert (root.strategy, root.max_restarts, root.max_seconds) == ("one_for_one", 3, 5)
    monkeypatch.setattr(Actor, "wait", spy)
    monkeypatch.setattr("loom_supervisors.supervisor.time", SimpleNamespace(monotonic=lab.clock))
    root.stop()
    assert limits == {"supervisor": None, "supervisor/worker": 5, "supervisor/branch": None}


def test_children_start_in_order_each_ready_before_the_next(lab):
    gate = lab.gate()
    root = Supervisor([lab.spec("a"), lab.spec("b", gate), lab.spec("c")])
    with ThreadPoolExecutor() as threads:
        threads.submit(lab.start, root)
        gate.reached()
        assert lab.take() == ["start a"]
        assert [child.id for child in root.which_children() if child.actor] == ["a"]
        gate.open()
    assert lab.take() == ["start b", "start c"]


def test_a_failed_boot_stops_the_others_in_reverse_and_names_the_child_and_cause(lab):
    lab.bad_starts["c"] = 1
    branch = ChildSpec("branch", lambda: Supervisor(lab.specs("bcd")))
    with pytest.raises(StartError, match=r"root/branch/c failed to start.*boom") as error:
        Supervisor([lab.spec("a"), branch], name="root").start()
    assert isinstance(error.value.__cause__, RuntimeError)
    assert lab.log == ["start a", "start b", "fail c", "stop b", "stop a"]


class Forgetful(Actor):
    def __init__(self):
        pass


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        (ChildSpec("x", fail), "boom"),
        (ChildSpec("x", sys.exit), "failed to start"),
        (ChildSpec("x", dict), "not an Actor"),
        (ChildSpec("x", Forgetful), "must call super"),
        (ChildSpec("a", Probe), "already has a child"),
        (Probe, "Expected a ChildSpec"),
    ],
)
def test_a_bad_start_child_fails_its_caller_and_nothing_else(lab, spec, complaint):
    root = lab.start(Supervisor(lab.specs("a")))
    with pytest.raises((StartError, TypeError, ValueError), match=complaint):
        root.start_child(spec)
    flush(root)
    assert root.alive
    assert states(root) == {"a": "running"}


def test_children_stop_last_to_first(lab):
    with Supervisor(lab.specs("abc")) as root:
        lab.take()
    assert lab.log == ["stop c", "stop b", "stop a"]
    assert root.exit == Exit("shutdown")


def test_a_child_that_outstays_its_time_is_killed_before_the_next_is_asked(lab):
    first = lab.spec("a", stop=lambda: lab.log.append(slow.exit))
    root = lab.start(Supervisor([first, lab.spec("b", stop=lab.gate(), shutdown=0.01)]))
    slow = lab["b"]
    root.stop()
    assert lab.log[2:] == [Exit("killed"), "stop a"]


def test_brutal_kill_skips_the_asking(lab):
    root = lab.start(Supervisor([lab.spec("a", shutdown="brutal_kill")]))
    child = lab["a"]
    root.stop()
    assert (child.exit, lab.log) == (Exit("killed"), ["start a"])


def test_children_that_die_during_shutdown_cannot_hang_it(lab):
    specs = [
        lab.spec("a", shutdown="infinity"),
        lab.spec("b", stop=fail, shutdown="infinity"),
        lab.spec("c", stop=lambda: lab["a"].kill()),
    ]
    root = lab.start(Supervisor(specs))
    lab.take()
    assert root.stop(10) == Exit("shutdown")
    assert lab.log == ["stop c"]


def test_children_die_with_a_killed_supervisor_all_the_way_down(lab):
    branch = ChildSpec("branch", lambda: Supervisor(lab.specs("b")))
    root = lab.start(Supervisor([lab.spec("a"), branch]))
    children = [lab["a"], lab["b"]]
    root.kill()
    assert [child.exit for child in children] == [Exit("killed")] * 2


def test_a_child_in_mid_start_dies_with_a_killed_supervisor(lab):
    gate = lab.gate()
    child = Probe(start=gate)
    root = Supervisor([ChildSpec("a", lambda: child), lab.spec("b")])
    with ThreadPoolExecutor() as threads:
        started = threads.submit(root.start)
        gate.reached()
        root.kill()
        assert isinstance(started.exception(10), StartError)
    assert (child.exit, lab.log) == (Exit("killed"), [])


def test_a_significant_child_ends_its_supervisor_by_finishing_but_not_by_crashing(lab):
    input = lab.spec("input", restart="transient", significant=True)
    root = lab.start(Supervisor([lab.spec("a"), input]))
    lab.end(root, "input")
    assert root.alive
    lab.take()
    lab["input"].finish()
    assert root.wait(10) == Exit("shutdown")
    assert lab.log == ["stop input", "stop a"]


def test_an_exit_that_the_supervisor_caused_restarts_and_ends_nothing(lab):
    specs = [lab.spec("a"), lab.spec("b", restart="transient", significant=True)]
    root = lab.start(Supervisor(specs, max_restarts=0))
    root.terminate_child("a")
    root.terminate_child("b")
    flush(root)
    assert root.alive
    assert states(root) == {"a": "stopped", "b": "stopped"}


def test_a_late_notice_from_a_replaced_child_restarts_nothing(lab):
    old, new, gate = Probe(), Probe(), lab.gate()
    old.monitor(lambda _: gate())  # Holds back the supervisor's notice, which comes after it.
    root = lab.start(Supervisor([ChildSpec("a", iter([old, new]).__next__)], max_restarts=0))
    thread = old.ask(threading.current_thread)
    root.terminate_child("a")
    root.restart_child("a")
    gate.open()
    thread.join(10)
    flush(root)
    assert root.alive
    assert root.which_children()[0].actor is new


def test_children_can_be_managed_by_hand_at_no_cost_to_the_budget(lab):
    root = lab.start(Supervisor([ChildSpec("branch", Supervisor)], max_restarts=0))
    assert root.start_child(lab.spec("a")) is lab["a"]
    assert root.count_children() == {"specs": 2, "active": 2, "supervisors": 1, "workers": 1}
    for refused in (root.restart_child, root.delete_child):
        with pytest.raises(ValueError, match="is running"):
            refused("a")
    root.terminate_child("a")
    assert root.count_children() == {"specs": 2, "active": 1, "supervisors": 1, "workers": 0}
    assert root.restart_child("a") is root.which_children()[1].actor
    root.terminate_child("a")
    root.delete_child("a")
    with pytest.raises(LookupError, match="no child 'a'"):
        root.terminate_child("a")
    assert states(root) == {"branch": "running"}


def test_the_tree_is_json_and_waits_on_no_actor(lab):
    branch = ChildSpec("branch", lambda: Supervisor(lab.specs("a")))
    root = lab.start(Supervisor([branch], name="root"))
    lab.end(root.which_children()[0].actor, "a")
    root.tell(lab.gate())
    leaf = {"id": "a", "state": "running", "restarts": 1, "last_exit": "crashed: boom"}
    assert json.loads(json.dumps(root.tree())) == {
        "id": "root",
        "state": "running",
        "children": [{"id": "branch", "state": "running", "restarts": 0, "children": [leaf]}],
    }


def test_events_come_from_every_level_and_a_failing_handler_harms_nothing(lab):
    events = []
    branch = ChildSpec("branch", lambda: Supervisor(lab.specs("a")))
    root = Supervisor([branch], name="root", on_event=lambda event: fail(events.append(event)))
    lab.end(lab.start(root).which_children()[0].actor, "a")
    assert [(event.kind, event.path, str(event.exit)) for event in events] == [
        ("started", "root/branch/a", "None"),
        ("started", "root/branch", "None"),
        ("exited", "root/branch/a", "crashed: boom"),
        ("restarted", "root/branch/a", "crashed: boom"),
    ]
