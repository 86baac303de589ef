"""An actor's promises, most of which guard against a trap in bare pykka."""

import asyncio
import subprocess
import sys
import threading
import weakref
from concurrent.futures import Future, ThreadPoolExecutor

import pykka
import pytest

from loom_supervisors import Actor, ActorDied, Address, Exit, StartError, Supervisor, actor, settle
from support.actors import Probe, fail
from support.waiting import until


def test_an_exception_under_ask_crashes_the_actor_and_fails_the_caller(lab):
    probe = lab.start(Probe())
    with pytest.raises(ActorDied, match="crashed: boom") as died:
        probe.ask(fail)
    assert probe.wait(10) is died.value.exit


@pytest.mark.parametrize(
    ("end", "reason"),
    [
        (Actor.finish, "normal"),
        (Actor.stop, "shutdown"),
        (Actor.kill, "killed"),
        (lambda probe: probe.tell(fail), "crashed"),
    ],
)
def test_a_monitor_gets_one_notice_with_the_reason(lab, end, reason):
    probe, heard = lab.start(Probe()), []
    probe.monitor(heard.append)
    end(probe)
    until(lambda: heard)
    probe.kill()
    probe.stop()
    assert [exit.reason for exit in heard] == [reason]


def test_a_monitor_of_a_dead_actor_hears_at_once(lab):
    probe, heard = lab.start(Probe()), []
    probe.kill()
    probe.monitor(heard.append)
    assert heard == [Exit("killed")]


def test_a_failing_on_start_is_reported_like_any_death():
    probe, heard = Probe(start=fail), []
    probe.monitor(heard.append)
    with pytest.raises(StartError, match="boom") as error:
        probe.start()
    assert until(lambda: heard) == [Exit("crashed", error.value.__cause__)]


def test_a_failing_on_stop_is_a_crash(lab):
    assert lab.start(Probe(stop=fail)).stop().reason == "crashed"


@pytest.mark.parametrize("error", [SystemExit(1), asyncio.CancelledError(), KeyboardInterrupt()])
def test_an_exit_or_cancellation_in_a_handler_crashes_that_actor_alone(lab, error):
    bystander, probe = lab.start(Probe()), lab.start(Probe())
    probe.tell(lambda: fail(error))
    assert probe.wait(10) == Exit("crashed", error)
    assert bystander.ask(lambda: "here") == "here"


def test_a_clean_up_monitor_or_caller_that_exits_does_not_hide_the_death(lab):
    gate, heard = lab.gate(), []
    probe = lab.start(Probe())
    probe.own(lambda: heard.append("clean-up"))
    probe.own(sys.exit)
    probe.monitor(sys.exit)
    probe.monitor(heard.append)
    probe.call(gate).add_done_callback(sys.exit)
    probe.kill()
    assert heard == ["clean-up", Exit("killed")]


def test_start_returns_only_after_on_start(lab):
    gate = lab.gate()
    with ThreadPoolExecutor() as threads:
        started = threads.submit(lab.start, Probe(start=gate))
        gate.reached()
        assert not started.done()
        gate.open()
        assert started.result(10).alive


def test_an_actor_that_is_not_ready_in_time_is_killed(lab):
    probe = Probe(start=lab.gate())
    with pytest.raises(StartError, match="not ready within"):
        probe.start(timeout=0.01)
    assert probe.exit == Exit("killed")


def test_an_actor_lives_once(lab):
    with pytest.raises(StartError, match="already run"):
        lab.start(Probe()).start()


def test_a_stop_that_overtakes_the_boot_still_follows_on_start(lab, monkeypatch):
    probe = Probe(lambda: lab.log.append("start"), lambda: lab.log.append("stop"))
    boot = actor._Thread.on_start
    monkeypatch.setattr(actor._Thread, "on_start", lambda self: (probe.finish(), boot(self)))
    assert probe.start().wait(10) == Exit("normal")
    assert lab.log == ["start", "stop"]


def test_a_kill_that_overtakes_the_thread_leaves_no_thread(monkeypatch):
    probe, start, refs = Probe(), actor._Thread.start, []
    monkeypatch.setattr(actor._Thread, "start", lambda it: (it.kill(), refs.append(start(it))))
    with pytest.raises(StartError, match="killed"):
        probe.start()
    assert refs[0].actor_stopped.wait(10)


def test_death_fails_the_running_call_and_the_queued_ones_and_replays_none(lab):
    gate = lab.gate()
    lab.start(Supervisor([lab.spec("a")]))
    first = lab["a"]
    calls = [first.call(gate), first.call(lambda: lab.log.append("ran"))]
    gate.reached()
    first.kill()
    assert [type(call.exception(0)) for call in calls] == [ActorDied, ActorDied]
    gate.open()
    assert lab["a"].ask(lab.take) == ["start a", "start a"]


def test_every_call_that_races_a_death_is_answered(lab):
    with ThreadPoolExecutor() as threads:
        for _ in range(30):
            probe = lab.start(Probe())
            threads.submit(probe.kill)
            for call in [probe.call(int) for _ in range(50)]:
                assert isinstance(call.exception(10), ActorDied | None)


def test_a_dead_actor_fails_a_call_at_once_and_drops_a_tell(lab):
    probe = lab.start(Probe())
    probe.stop()
    probe.tell(fail)
    assert probe.call(int).exception(0).exit == Exit("shutdown")


def test_a_call_that_timed_out_in_the_mailbox_is_not_run(lab):
    probe, gate = lab.start(Probe()), lab.gate()
    probe.tell(gate)
    with pytest.raises(TimeoutError):
        probe.ask(lambda: lab.log.append("ran"), timeout=0.01)
    gate.open()
    assert probe.ask(lab.take) == []


def test_a_stop_goes_ahead_of_the_backlog(lab):
    probe, gate = lab.start(Probe()), lab.gate()
    probe.tell(gate)
    probe.tell(lambda: lab.log.append("backlog"))
    gate.reached()
    probe.finish()
    gate.open()
    assert probe.wait(10) == Exit("normal")
    assert lab.log == []


def test_a_replacement_starts_only_after_the_clean_ups_which_run_last_to_first(lab):
    root = lab.start(Supervisor([lab.spec("a")]))
    lab["a"].own(lambda: lab.log.append("first"))
    lab["a"].own(lambda: lab.log.append("second"))
    lab.end(root, "a")
    assert lab.log == ["start a", "second", "first", "start a"]


def test_what_a_dead_actor_takes_is_released_at_once(lab):
    probe = lab.start(Probe())
    probe.kill()
    probe.own(lambda: lab.log.append("released"))
    assert lab.log == ["released"]


def test_awaiting_a_call_leaves_the_event_loop_free(lab):
    probe, gate = lab.start(Probe()), lab.gate()

    async def main():
        asyncio.get_running_loop().call_soon(gate.open)
        return await asyncio.wrap_future(probe.call(lambda: gate() or "answer"))

    assert asyncio.run(main()) == "answer"


def test_an_actor_that_asks_itself_crashes_instead_of_hanging(lab):
    probe = lab.start(Probe())
    probe.tell(lambda: probe.ask(int, timeout=None))
    assert "asked itself" in str(probe.wait(10))


def test_a_starting_child_can_read_the_tree_and_tell_its_supervisor(lab):
    def start():
        lab.log.append(root.count_children()["specs"])
        root.tell(lambda: lab.log.append("told"))

    root = Supervisor([lab.spec("a", start)])
    assert lab.start(root).ask(lab.take) == [1, "start a", "told"]


def test_a_tree_that_was_never_stopped_does_not_hold_the_program_open():
    script = "from loom_supervisors import *; Supervisor([ChildSpec('a', Actor)]).start()"
    assert subprocess.run([sys.executable, "-c", script], timeout=30).returncode == 0


def test_stopping_a_tree_ends_its_threads_and_spares_other_pykka_actors(lab):
    foreign = pykka.ThreadingActor.start()
    try:
        root = lab.start(Supervisor(lab.specs("a")))
        thread = lab["a"].ask(threading.current_thread)
        root.stop()
        thread.join(10)
        assert not thread.is_alive()
        assert foreign.is_alive()
    finally:
        foreign.stop()


def test_a_host_that_stops_a_dying_actor_through_pykka_gets_its_answer(lab):
    probe, gate = lab.start(Probe()), lab.gate()
    probe.tell(gate)
    gate.reached()
    probe.kill()
    stopped = probe._actor_ref.stop(block=False)
    probe.send_after(3600, int)
    gate.open()
    assert stopped.get(timeout=10)


def test_timers_fire_in_order_of_their_time_unless_cancelled(lab):
    probe, gate = lab.start(Probe()), lab.gate()
    probe.tell(gate)
    probe.send_after(3600, lambda: lab.log.append("distant"))
    probe.send_after(0.01, lambda: lab.log.append("cancelled")).cancel()
    probe.send_after(0.02, lambda: lab.log.append("due"))
    gate.open()
    until(lambda: lab.log)
    assert probe.ask(lab.take) == ["due"]


def test_a_timer_that_sets_itself_again_starves_no_message(lab):
    probe = lab.start(Probe())

    def again():
        probe.send_after(0, again)

    again()
    assert probe.ask(lambda: "served") == "served"


def test_cancelled_timers_do_not_pile_up(lab):
    probe, held = lab.start(Probe()), weakref.WeakSet()
    for _ in range(1000):
        message = Future()
        held.add(message)
        probe.send_after(3600, message).cancel()
    probe.ask(int)
    assert len(held) < 200


def test_the_first_outcome_of_a_future_stands():
    future = Future()
    assert settle(future, 1)
    assert not settle(future, ValueError())
    assert future.result() == 1


def test_an_address_waits_through_a_restart(lab):
    root = lab.start(Supervisor([lab.spec("a")]))
    first = lab["a"]
    first.kill()
    assert lab["a"] is not first
    assert lab["a"].ask(lambda: lab["a"].name) == f"{root.name}/a"


def test_an_address_with_no_living_actor_is_empty(lab):
    address, probe = Address(), lab.start(Probe())
    address.bind(probe)
    assert address.current is probe
    probe.kill()
    assert address.current is None
    with pytest.raises(TimeoutError, match="No actor came"):
        address.wait(0.01)


def test_a_dead_actor_cannot_take_an_address_from_its_successor(lab):
    address, old, new = Address(), lab.start(Probe()), lab.start(Probe())
    old.kill()
    address.bind(new)
    address.bind(old)
    assert address.current is new
