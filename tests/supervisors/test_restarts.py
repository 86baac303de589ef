"""Which children return, with which siblings, and at what cost."""

import errno
import threading

import pytest

from loom_supervisors import (
    Actor,
    Backoff,
    ChildSpec,
    DynamicSupervisor,
    Exit,
    RestartLimit,
    Supervisor,
)
from support.actors import all_run, fail, flush, states
from support.waiting import until

ENDS = {
    "normal": Actor.finish,
    "shutdown": Actor.stop,
    "killed": Actor.kill,
    "crashed": lambda actor: actor.tell(fail),
}
FOR_AGES = Backoff(first=3600, cap=3600)


def boot(lab, *arguments, **options):
    root = lab.start(Supervisor(*arguments, clock=lab.clock, **options))
    lab.take()
    return root


@pytest.mark.parametrize("reason", ENDS)
@pytest.mark.parametrize("restart", ["permanent", "transient", "temporary"])
def test_a_child_returns_as_its_restart_type_says(lab, restart, reason):
    root = boot(lab, [lab.spec("a", restart=restart)])
    lab.end(root, "a", ENDS[reason])
    expected = {
        "permanent": {"a": "running"},
        "transient": {"a": "running" if reason in ("killed", "crashed") else "stopped"},
        "temporary": {},
    }
    assert states(root) == expected[restart]


def test_an_exit_that_earns_no_restart_disturbs_no_sibling_and_costs_nothing(lab):
    specs = [lab.spec("a"), lab.spec("b", restart="transient"), lab.spec("c", restart="temporary")]
    root = boot(lab, specs, "one_for_all", max_restarts=0)
    lab.end(root, "b", Actor.finish)
    lab.end(root, "c")
    assert root.alive
    assert lab.log == ["stop b"]


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        ("one_for_one", "start b"),
        ("one_for_all", "stop d, stop c, stop a, start a, start b, start c, start d"),
        ("rest_for_one", "stop d, stop c, start b, start c, start d"),
    ],
)
def test_a_strategy_replaces_its_group_in_order_for_the_price_of_one(lab, strategy, expected):
    root = boot(lab, lab.specs("abcd"), strategy, max_restarts=1)
    lab.end(root, "b")
    flush(root)
    assert ", ".join(lab.log) == expected
    assert root.alive


@pytest.mark.parametrize("strategy", ["one_for_all", "rest_for_one"])
def test_siblings_that_die_together_cost_one_restart(lab, strategy):
    root, gate = boot(lab, lab.specs("abc"), strategy, max_restarts=1), lab.gate()
    root.tell(gate)
    for id in "abc":
        lab[id].kill()
    gate.open()
    flush(root)
    assert root.alive
    assert lab.log == ["start a", "start b", "start c"]


@pytest.mark.parametrize("strategy", ["one_for_all", "rest_for_one"])
def test_a_temporary_bystander_is_gone_for_good(lab, strategy):
    root = boot(lab, [lab.spec("a"), lab.spec("b", restart="temporary")], strategy)
    lab.end(root, "a")
    assert (lab.log, states(root)) == (["stop b", "start a"], {"a": "running"})


def test_the_budget_is_shared_and_its_window_slides(lab):
    root = boot(lab, lab.specs("ab"), max_restarts=2, max_seconds=10)
    for lab.clock.now, id in [(0, "a"), (6, "b"), (11, "a"), (17, "b")]:
        lab.end(root, id)
        assert root.alive
    lab.end(root, "a")
    assert not root.alive


def test_over_budget_a_supervisor_stops_its_children_and_exits_with_shutdown(lab):
    root = boot(lab, lab.specs("abc"), max_restarts=0)
    lab.end(root, "b")
    assert root.exit.reason == "shutdown"
    assert isinstance(root.exit.error, RestartLimit)
    assert str(root.exit.error) == "supervisor/b restarted too often (last crashed: boom)"
    assert lab.log == ["stop c", "stop a"]


def test_a_parent_rebuilds_a_spent_supervisor_from_its_first_child_list(lab):
    root = boot(lab, [ChildSpec("branch", lambda: Supervisor(lab.specs("ab"), max_restarts=0))])
    old = root.which_children()[0].actor
    old.terminate_child("b")
    old.delete_child("b")
    old.start_child(lab.spec("added"))
    lab.end(old, "a")
    until(lambda: root.tree()["children"][0]["restarts"])
    assert states(root.which_children()[0].actor) == {"a": "running", "b": "running"}


def test_each_failed_restart_costs_budget(lab):
    root = boot(lab, lab.specs("a"))
    lab.bad_starts["a"] = 100
    lab["a"].kill()
    assert isinstance(root.wait(10).error, RestartLimit)
    assert lab.log == ["fail a"] * 3


def test_queries_and_stops_are_served_between_failed_restarts(lab):
    root = boot(lab, lab.specs("a"), max_restarts=10**9)
    lab.bad_starts["a"] = 10**9
    lab["a"].kill()
    until(lambda: len(lab.log) > 2)
    assert states(root) == {"a": "restarting"}
    with pytest.raises(ValueError, match="is restarting"):
        root.restart_child("a")
    root.terminate_child("a")
    lab.take()
    flush(root)
    assert (states(root), lab.log) == ({"a": "stopped"}, [])
    assert root.stop(10) == Exit("shutdown")


@pytest.mark.parametrize(
    ("strategy", "second_round"),
    [
        ("one_for_all", ["stop a", "start a", "start b", "start c"]),
        ("rest_for_one", ["start b", "start c"]),
    ],
)
def test_a_sibling_that_fails_in_a_group_restart_is_the_next_cause(lab, strategy, second_round):
    root = boot(lab, lab.specs("abc"), strategy)
    lab.bad_starts["b"] = 1
    lab.end(root, "a")
    all_run(root)
    assert lab.log == ["stop c", "stop b", "start a", "fail b", *second_round]


def test_backoff_doubles_up_to_its_cap_and_resets_after_a_long_life(lab):
    backoff = Backoff(first=1, cap=5, reset_after=60)
    root, delays = boot(lab, [lab.spec("a", backoff=backoff)], max_restarts=0), []
    send_after = root.send_after
    root.send_after = lambda delay, message: delays.append(delay) or send_after(0, message)
    for lab.clock.now in [0, 0, 0, 0, 59, 119]:
        lab.end(root, "a")
        all_run(root)
    assert delays == [1, 2, 4, 5, 5, 1]
    assert backoff.delay(10**6) == 5


def test_a_supervisor_serves_and_stops_while_a_child_backs_off(lab):
    root = boot(lab, [lab.spec("a", backoff=FOR_AGES), lab.spec("b")])
    lab.end(root, "a")
    lab.end(root, "b")
    assert states(root) == {"a": "restarting", "b": "running"}
    assert root.stop(10) == Exit("shutdown")


def test_a_dynamic_child_restarts_singly_from_its_own_spec(lab):
    root = lab.start(DynamicSupervisor())
    for spec in lab.specs("abc"):
        root.start_child(spec)
    lab.take()
    lab.end(root, "b")
    assert lab.log == ["start b"]


def test_max_children_counts_those_in_mid_restart_but_not_those_that_ended(lab):
    root = lab.start(DynamicSupervisor(max_children=2))
    root.start_child(lab.spec("a", backoff=FOR_AGES))
    root.start_child(lab.spec("b", restart="transient"))
    lab.end(root, "a")
    with pytest.raises(ValueError, match="limit of 2"):
        root.start_child(lab.spec("c"))
    lab.end(root, "b", Actor.finish)
    root.start_child(lab.spec("c"))
    assert states(root) == {"a": "restarting", "c": "running"}


def test_dynamic_children_are_asked_together(lab):
    root, everyone = lab.start(DynamicSupervisor()), threading.Barrier(3, timeout=5)
    children = [root.start_child(lab.spec(id, stop=everyone.wait)) for id in "abc"]
    root.stop()
    assert [child.exit for child in children] == [Exit("shutdown")] * 3


def test_dynamic_children_time_out_together(lab):
    root, given = lab.start(DynamicSupervisor()), []
    children = [root.start_child(lab.spec(id, stop=lab.gate(), shutdown=0.02)) for id in "abc"]
    for child in children:
        child.wait = lambda left, wait=child.wait: given.append(left) or wait(left)
    root.stop()
    assert [child.exit for child in children] == [Exit("killed")] * 3
    assert max(given[1:]) <= 0  # The first used up the time of all.


@pytest.mark.parametrize(
    "lack", [MemoryError(), OSError(errno.ENOMEM, ""), OSError(errno.EMFILE, "")]
)
def test_a_restart_waits_out_a_shortage_at_no_cost_and_reports_it_once(lab, lack):
    outcomes, events = iter([None, lack, lack, None]), []
    spec = lab.spec("a", start=lambda: (error := next(outcomes)) and fail(error))
    root = boot(lab, [spec], max_restarts=1, on_event=events.append)
    lab.end(root, "a")
    all_run(root)
    assert [event.kind for event in events] == ["started", "exited", "exited", "restarted"]
    assert "the system is out of" in str(events[2].exit)


def test_only_the_root_logs_why_it_gave_up(lab, caplog):
    inner = ChildSpec("inner", lambda: Supervisor([lab.spec("a")], max_restarts=0))
    root = boot(lab, [inner], max_restarts=0, name="app")
    lab["a"].tell(fail)
    root.wait(10)
    [said] = caplog.messages
    assert said.startswith("app gave up") and "boom" in said
