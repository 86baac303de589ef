import random
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from loom_supervisors import ActorDied, Backoff, Exit, Pool, Supervisor, Unavailable, Worker, settle
from support.actors import fail, flush, states
from support.waiting import until

FOR_AGES = Backoff(first=3600, cap=3600)


class Runner(Worker):
    """Its jobs are functions."""

    def work(self, payload):
        return payload()

    def on_message(self, message):
        message()


class Site:
    """A running pool, with every worker that it has made."""

    def __init__(self, lab, size=1, worker=Runner, backoff=FOR_AGES, **options):
        def make():
            made = worker()
            self.workers.append(made)
            return made

        self.workers = []
        self.pool = Pool(make, size, clock=lab.clock, **options)
        self.root = lab.start(Supervisor([self.pool.child_spec("pool", backoff)], max_restarts=0))
        self.submit = self.pool.submit
        self._lab = lab

    @property
    def supervisor(self):
        return self.root.which_children()[0].actor

    @property
    def living(self):
        return [worker for worker in self.workers if worker.alive]

    def run(self, job):
        return self.submit(job).result(10)

    def hold(self, then=lambda: "held"):
        """Keep a worker in mid-job until the gate is opened."""
        gate = self._lab.gate()
        future = self.submit(lambda: gate() or then())
        gate.reached()
        return gate, future


def test_workers_start_on_first_use_and_a_warm_one_is_used_again(lab):
    site = Site(lab, size=4)
    assert site.workers == []
    assert [site.run(lambda n=n: n) for n in range(20)] == list(range(20))
    assert len(site.workers) == 1


def test_jobs_run_side_by_side_up_to_the_size(lab):
    site = Site(lab, size=3)
    held = [site.hold() for _ in range(3)]
    fourth = site.submit(int)
    flush(site.supervisor)
    assert (site.pool.waiting, len(site.workers)) == (1, 3)
    held[1][0].open()
    assert fourth.result(10) == 0


def test_queued_jobs_run_in_order(lab):
    site = Site(lab)
    gate, _ = site.hold()
    jobs = [site.submit(lambda n=n: lab.log.append(n)) for n in range(5)]
    gate.open()
    wait(jobs, 10)
    assert lab.log == [0, 1, 2, 3, 4]


def test_a_size_below_one_is_refused():
    with pytest.raises(ValueError, match="1 or more"):
        Pool(Runner, 0)


def test_a_returned_exception_fails_the_job_and_spares_the_worker(lab):
    site = Site(lab)
    with pytest.raises(KeyError):
        site.run(KeyError)
    assert site.workers[0].alive


@pytest.mark.parametrize("give_up", [lambda job: job.cancel(), lambda job: settle(job, "late")])
def test_giving_up_in_mid_job_replaces_the_worker_at_no_cost(lab, give_up):
    site = Site(lab, max_restarts=0)
    _, job = site.hold()
    queued = site.submit(int)
    give_up(job)
    assert site.workers[0].exit == Exit("shutdown")
    assert queued.result(10) == 0


def test_giving_up_in_the_queue_replaces_nothing(lab):
    site = Site(lab)
    gate, _ = site.hold()
    site.submit(lambda: lab.log.append("ran")).cancel()
    assert site.pool.waiting == 0
    gate.open()
    assert site.run(lab.take) == []
    assert len(site.workers) == 1


def test_a_job_that_crashes_is_never_replayed_and_the_queue_goes_to_the_next_worker(lab):
    site = Site(lab)
    gate, job = site.hold(lambda: fail(lab.log.append("ran")))
    queued = [site.submit(int) for _ in range(3)]
    gate.open()
    assert str(job.exception(10).exit) == "crashed: boom"
    assert [each.result(10) for each in queued] == [0, 0, 0]
    assert lab.log == ["ran"]


def test_a_job_whose_worker_is_killed_as_it_picks_it_up_runs_once(lab):
    site, picking_up, running = Site(lab), lab.gate(), lab.gate()
    old_thread, begin = site.run(threading.current_thread), site.pool._begin

    def slow_begin(*arguments):
        if threading.current_thread() is old_thread:
            picking_up()
        return begin(*arguments)

    site.pool._begin = slow_begin
    job = site.submit(lambda: lab.log.append("ran") or running())
    picking_up.reached()
    site.workers[0].kill()
    running.reached()
    picking_up.open()
    old_thread.join(5)
    running.open()
    assert (job.result(10), lab.log) == (None, ["ran"])


@pytest.mark.parametrize("end", [Worker.finish, Worker.stop, Worker.kill])
def test_the_seat_of_an_idle_worker_that_ends_is_filled_again(lab, end):
    site = Site(lab)
    site.run(int)
    end(site.workers[0])
    assert site.run(int) == 0
    assert len(site.living) == 1


def test_a_worker_may_leave_after_its_job_at_no_cost(lab):
    site = Site(lab, max_restarts=0)
    gate, job = site.hold(lambda: site.workers[0].finish() or "last")
    queued = site.submit(int)
    gate.open()
    assert (job.result(10), queued.result(10)) == ("last", 0)


def test_a_worker_that_fails_to_start_is_retried_and_spares_its_siblings(lab):
    makers = iter([Runner, fail, Runner])
    site = Site(lab, size=2, worker=lambda: next(makers)())
    gate, held = site.hold()
    assert site.run(int) == 0
    gate.open()
    assert held.result(10) == "held"


def test_workers_that_never_start_open_the_breaker_with_the_cause(lab):
    class Broken(Runner):
        def on_start(self):
            fail()

    with pytest.raises(Unavailable, match="boom"):
        Site(lab, worker=Broken).run(int)


def test_a_spent_budget_opens_the_breaker_for_queued_and_new_jobs(lab):
    site = Site(lab, max_restarts=1)
    assert isinstance(site.submit(fail).exception(10), ActorDied)
    gate, _ = site.hold(fail)
    queued = site.submit(int)
    gate.open()
    assert isinstance(queued.exception(10), Unavailable)
    assert str(site.submit(int).exception(0).exit) == "crashed: boom"
    until(lambda: states(site.root) == {"pool": "restarting"})
    assert site.root.alive


def test_the_breaker_closes_after_its_backoff(lab):
    site = Site(lab, max_restarts=0, backoff=Backoff(first=0.001))
    for restarts in (1, 2):
        site.submit(fail)
        until(lambda n=restarts: site.root.tree()["children"][0]["restarts"] == n)
        assert site.run(int) == 0


def test_a_stop_lets_running_jobs_finish_and_fails_the_rest(lab):
    site = Site(lab)
    gate, held = site.hold()
    queued = site.submit(int)
    site.root.finish()
    assert isinstance(queued.exception(10), Unavailable)
    gate.open()
    assert held.result(10) == "held"
    assert site.root.wait(10)
    assert "not running" in str(site.submit(int).exception(0))


def test_killing_the_pool_answers_every_job(lab):
    site = Site(lab)
    jobs = [site.hold()[1], site.submit(int)]
    site.supervisor.kill()
    assert [type(job.exception(0)) for job in jobs] == [ActorDied, Unavailable]


def test_a_worker_retires_once_it_has_been_idle_long_enough(lab):
    site, looks = Site(lab, idle_seconds=0.005, max_restarts=0), []
    retire = site.pool._retire_if_idle
    site.pool._retire_if_idle = lambda worker: looks.append(worker) or retire(worker)
    site.run(int)
    until(lambda: len(looks) > 1)
    assert site.workers[0].alive
    lab.clock.now = 1
    assert site.workers[0].wait(10) == Exit("normal")
    until(lambda: not site.supervisor.which_children())
    assert site.run(int) == 0


def test_a_crash_while_retiring_does_not_grow_the_pool(lab):
    class Clumsy(Runner):
        def on_stop(self):
            fail()

    site = Site(lab, worker=Clumsy, idle_seconds=0.005)
    site.run(int)
    lab.clock.now = 1
    until(lambda: site.workers[1:])
    flush(site.supervisor)
    site.hold()
    site.submit(int)
    flush(site.supervisor)
    assert (len(site.living), site.pool.waiting) == (1, 1)


def test_an_urgent_job_gets_a_seat_past_the_size_which_is_given_back(lab):
    site = Site(lab)

    def nest(depth):
        lab.log.append(depth)
        return depth and 1 + site.submit(lambda: nest(depth - 1), urgent=True).result(10)

    gate, outer = site.hold(lambda: nest(3))
    queued = site.submit(lambda: lab.log.append("queued"))
    gate.open()
    assert (outer.result(10), queued.result(10)) == (3, None)
    assert lab.log == [3, 2, 1, 0, "queued"]
    until(lambda: len(site.living) == 1)


def test_a_job_that_returns_to_the_queue_does_not_strand_an_urgent_one(lab):
    site, booting, stuck = Site(lab, size=2), lab.gate(), lab.gate()
    site.hold()
    site.run(int)
    flush(site.supervisor)
    site.supervisor.tell(booting)
    site.workers[1].tell(stuck)
    stuck.reached()
    site.submit(lab.gate())
    urgent = site.submit(int, urgent=True)
    site.workers[1].kill()
    booting.open()
    assert urgent.result(10) == 0


@pytest.fixture
def restless_threads():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.parametrize("seed", range(3))
def test_every_job_has_one_outcome_and_runs_at_most_once_while_workers_are_killed(
    lab, restless_threads, seed
):
    site = Site(lab, size=3, max_restarts=10**6, backoff=Backoff(0, 0))
    jobs, ran, outcomes = {}, [], []

    def client(name):
        dice = random.Random(f"{seed} {name}")
        for number in range(150):
            key, crash = (name, number), dice.random() < 0.1

            def job(key=key, crash=crash):
                ran.append(key)
                return fail() if crash else key

            future = jobs[key] = site.submit(job, urgent=dice.random() < 0.1)
            future.add_done_callback(lambda _, key=key: outcomes.append(key))
            roll, victim = dice.random(), dice.random()
            if roll < 0.1:
                future.cancel()
            elif roll < 0.3 and (living := site.living):
                (Worker.kill if roll < 0.25 else Worker.finish)(living[int(victim * len(living))])
            elif roll < 0.305 and (supervisor := site.supervisor):
                supervisor.kill()
                until(lambda gone=supervisor: site.supervisor not in (None, gone))
            elif roll < 0.7:
                future.exception(10)

    with ThreadPoolExecutor() as threads:
        list(threads.map(client, range(3)))
    until(lambda: len(outcomes) >= len(jobs))
    assert Counter(outcomes) == Counter(list(jobs))
    assert len(ran) == len(set(ran))
    answered = 0
    for key, future in jobs.items():
        if future.cancelled() or isinstance(future.exception(), ActorDied):
            continue
        if isinstance(future.exception(), Unavailable):
            assert key not in ran
        else:
            assert future.result() == key
            answered += 1
    assert answered
    for _ in range(3):  # No seat was lost, and none was gained.
        site.hold()
    until(lambda: len(site.living) == 3)
