import queue
import threading
from functools import partial

import pykka
import pytest

from loom_supervisors import Actor, Address, ChildSpec, StartError, Supervisor, Worker


class Plain(pykka.ThreadingActor):
    """Runs the functions that it is sent, and notes its hooks."""

    def __init__(self, notes=None, label="", boot=lambda: None):
        super().__init__()
        self._notes, self._label, self._boot = [] if notes is None else notes, label, boot
        self.value = 0

    def on_start(self):
        self._boot()
        self._notes.append(f"start{self._label}")

    def on_receive(self, message):
        return message()

    def on_stop(self):
        self._notes.append(f"stop{self._label}")

    def on_failure(self, kind, error, traceback):
        self._notes.append(kind.__name__)


def fail(error=ValueError):
    raise error("boom")


def successor(address, ref):
    assert ref.actor_stopped.wait(5)
    return address.wait()


@pytest.mark.parametrize("start", [Plain, partial(Plain, []), lambda: Plain([])])
def test_a_failed_tell_restarts_it_afresh_behind_its_address(start):
    address = Address()
    with Supervisor([ChildSpec("plain", start, address=address)]) as root:
        first = address.wait()
        assert pykka.ActorRegistry.get_by_urn(first.actor_urn) is first
        first.proxy().value = 7
        assert first.proxy().value.get(timeout=5) == 7
        first.tell(fail)
        second = successor(address, first)
        assert second.proxy().value.get(timeout=5) == 0
        assert root.tree()["children"] == [
            {"id": "plain", "state": "running", "restarts": 1, "last_exit": "crashed: boom"}
        ]
    assert not second.is_alive()
    assert pykka.ActorRegistry.get_by_class(Plain) == []


def test_its_hooks_keep_their_meaning_and_a_failed_ask_is_the_callers():
    notes, address = [], Address()
    with Supervisor([ChildSpec("plain", partial(Plain, notes), address=address)]):
        ref = address.wait()
        with pytest.raises(ValueError, match="boom"):
            ref.ask(fail, timeout=5)
        ref.tell(fail)
        successor(address, ref)
    assert notes == ["start", "ValueError", "start", "stop"]


def test_children_start_in_order_and_stop_in_reverse_after_their_backlog():
    notes = []
    with Supervisor([ChildSpec("a", partial(Plain, notes, " a"))]) as root:
        ref = root.start_child(ChildSpec("b", partial(Plain, notes, " b")))
        for _ in range(50):
            ref.tell(lambda: notes.append("told"))
    assert notes == ["start a", "start b", *["told"] * 50, "stop b", "stop a"]


def test_a_restart_that_fails_in_on_start_is_tried_again():
    boots, address = iter([int, fail, int]), Address()
    with Supervisor([ChildSpec("plain", lambda: Plain(boot=next(boots)), address=address)]):
        ref = address.wait()
        ref.tell(fail)
        assert successor(address, ref).ask(lambda: 1, timeout=5) == 1
    assert list(boots) == []


@pytest.mark.parametrize("error", [ValueError, SystemExit])
def test_a_failure_at_boot_names_the_child_and_runs_no_other_hook(error):
    notes = []
    with pytest.raises(StartError, match=r"supervisor/plain .*boom"):
        Supervisor([ChildSpec("plain", partial(Plain, notes, boot=partial(fail, error)))]).start()
    assert notes == []
    assert pykka.ActorRegistry.get_by_class(Plain) == []


def test_stopping_it_through_its_ref_is_a_normal_exit():
    events = queue.SimpleQueue()
    with Supervisor(on_event=events.put) as root:
        assert root.start_child(ChildSpec("plain", Plain, restart="transient")).stop(timeout=5)
        assert [events.get(timeout=5) for _ in range(2)][1].exit.reason == "normal"
        assert root.restart_child("plain").ask(lambda: 1, timeout=5) == 1


def test_system_exit_crashes_it_alone():
    address = Address()
    with Supervisor([ChildSpec("plain", Plain, address=address)]) as root:
        sibling, ref = root.start_child(ChildSpec("sibling", Plain)), address.wait()
        with pytest.raises(pykka.ActorDeadError, match="SystemExit"):
            ref.ask(partial(fail, SystemExit), timeout=5)
        successor(address, ref)
        assert sibling.ask(lambda: 1, timeout=5) == 1


@pytest.mark.parametrize("stuck", [False, True])
def test_a_killed_one_loses_its_thread_and_skips_on_stop(stuck):
    notes, release = [], threading.Event()
    with Supervisor() as root:
        limit = 0.05 if stuck else "brutal_kill"
        ref = root.start_child(ChildSpec("plain", partial(Plain, notes), shutdown=limit))
        thread = ref.ask(threading.current_thread, timeout=5)
        if stuck:
            ref.tell(release.wait)
    assert not ref.is_alive()
    release.set()
    thread.join(5)
    assert not thread.is_alive()
    assert notes == ["start"]


def test_one_that_was_started_already_is_refused_and_stopped():
    ref = Plain.start()
    with pytest.raises(StartError, match=r"not Plain\.start"):
        Supervisor([ChildSpec("plain", lambda: ref)]).start()
    assert ref.actor_stopped.wait(5)


async def never_run(self, *arguments):
    pass


@pytest.mark.parametrize("hook", ["on_start", "on_message", "on_call", "on_stop", "work"])
def test_an_async_hook_is_refused_at_definition(hook):
    with pytest.raises(TypeError, match=f"Eager.{hook} is `async def`"):
        type("Eager", (Worker if hook == "work" else Actor,), {hook: never_run})


@pytest.mark.parametrize("hook", ["on_start", "on_receive", "on_stop", "on_failure"])
def test_an_async_hook_of_a_pykka_class_is_refused_as_soon_as_the_class_is_seen(hook):
    eager = type("Eager", (pykka.ThreadingActor,), {hook: never_run})
    for start in eager, partial(eager, 1):
        with pytest.raises(TypeError, match=f"Eager.{hook} is `async def`"):
            ChildSpec("eager", start)
    with pytest.raises(StartError, match=f"Eager.{hook} is `async def`"):
        Supervisor([ChildSpec("eager", lambda: eager())]).start()
