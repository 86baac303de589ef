"""A pool: jobs wait in one queue, and supervised workers are started as they are needed.

Workers start one at a time. If the system has no room for another, one waiting job fails with
Unavailable, which holds the cause, and running jobs go on. When the pool stops, running jobs get 5
seconds, and waiting ones fail with Unavailable.
"""

import itertools
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from loom_supervisors.actor import Actor, settle
from loom_supervisors.dynamic import DynamicSupervisor
from loom_supervisors.exits import ActorDied, Exit, RestartLimit, StartError, shortage
from loom_supervisors.spec import Backoff, ChildSpec
from loom_supervisors.supervisor import _Child


class Unavailable(Exception):
    """The job did not run. `exit` is the crash that spent the budget, or the failure to start."""

    def __init__(self, exit: Exit | None) -> None:
        super().__init__(f"the pool is down ({exit})" if exit else "the pool is not running")
        self.exit = exit


@dataclass(eq=False)
class _Job:
    payload: Any
    future: Future[Any] = field(default_factory=Future)
    worker: "Worker | None" = None
    begun: bool = False
    urgent: bool = False


class Worker(Actor):
    """One seat in a pool. Override `work`; what it raises fails that job and crashes the worker.

    To fail a job and live, return the exception. To leave at no cost to the budget, `finish`.
    """

    _actor_hooks = (*Actor._actor_hooks, "work")
    pool: "Pool"
    _seat: int
    _job: _Job | None = None
    _working_on: Future[Any] | None = None
    _idle_since = 0.0

    def work(self, payload: Any) -> Any:
        raise TypeError(f"{type(self).__name__} must override work.")

    @property
    def busy(self) -> bool:
        return self._job is not None

    @property
    def future(self) -> Future[Any]:
        """Inside `work`, its job's. Settling it from another thread gives that job up."""
        assert self._working_on
        return self._working_on

    def _boot(self) -> None:
        self.on_start()
        self.pool._check_in(self)
        self.send_after(self.pool.idle_seconds, _IDLE)
        settle(self._actor_ready, None)

    def _receive(self, message: Any) -> None:
        if isinstance(message, _Job):
            self._working_on = message.future
            result = self.work(message.payload) if self.pool._begin(message, self) else None
            self._working_on = None
            # Checked in first, so that the caller's next job finds this warm worker free.
            if self.pool._check_in(self):
                settle(message.future, result)
        elif getattr(message, "message", None) is _IDLE:
            self.send_after(self.pool._retire_if_idle(self), _IDLE)
        else:
            super()._receive(message)


_IDLE = object()


class Pool:
    """Runs jobs on up to `size` workers. It outlives them, so it is also their stable address.

    Put `child_spec()` in a supervisor. A job that had begun is never replayed; one that had not
    goes to the next worker. When the workers spend their restart budget the breaker opens:
    jobs fail at once with Unavailable until the pool is restarted, with backoff.
    `on_open` is called each time that the pool begins to take jobs.
    """

    def __init__(
        self,
        worker: Callable[[], Worker],
        size: int = 4,
        *,
        idle_seconds: float = 300,
        max_restarts: int = 3,
        max_seconds: float = 5,
        describe: Callable[[], dict[str, Any]] = dict,
        clock: Callable[[], float] = time.monotonic,
        on_open: Callable[["Pool"], object] = lambda pool: None,
    ) -> None:
        if size < 1:
            raise ValueError(f"A pool's size must be 1 or more, not {size!r}.")
        self.size = size
        self.idle_seconds = idle_seconds
        self._make_worker = worker
        self._budget = max_restarts, max_seconds
        self._describe = describe
        self._clock = clock
        self._on_open = on_open
        # Guards all that follows. No future is settled under it, since that runs others' code.
        self._lock = threading.Lock()
        self._supervisor: _PoolSupervisor | None = None
        self._cause: Exit | None = None
        self._waiting: OrderedDict[_Job, None] = OrderedDict()
        self._urgent: OrderedDict[_Job, None] = OrderedDict()
        self._idle: list[Worker] = []
        # A seat is taken from the moment a worker is asked for, and kept through its restarts.
        self._seats: set[int] = set()
        self._seat_numbers = itertools.count(1)
        self._busy = 0

    def child_spec(self, id: str, backoff: Backoff | None = None) -> ChildSpec:
        return ChildSpec(id, lambda: _PoolSupervisor(self), backoff=backoff or Backoff())

    @property
    def waiting(self) -> int:
        """How many jobs have no worker yet."""
        return len(self._waiting) + len(self._urgent)

    @property
    def idle(self) -> bool:
        """Whether no job is waiting or running."""
        with self._lock:
            return not (self._busy or self.waiting)

    def submit(self, payload: Any, *, urgent: bool = False) -> Future[Any]:
        """Queue a job. Its future fails with ActorDied or Unavailable if no worker answers.

        Cancel or settle the future to give up: a waiting job leaves the queue, and a worker in
        mid-job is killed and replaced, which costs no budget. An `urgent` job never waits for
        a seat: it is for a job that a busy worker of this pool is itself waiting on.
        """
        job = _Job(payload, urgent=urgent)
        job.future.add_done_callback(lambda _: self._abandon(job))
        with self._lock:
            if self._supervisor is not None:
                self._enqueue(job)
                return job.future
        job.future.set_exception(Unavailable(self._cause))
        return job.future

    def _enqueue(self, job: _Job, first: bool = False) -> None:
        if self._idle:
            self._assign(job, self._idle.pop())
            return
        queue = self._queue_for(job)
        queue[job] = None
        queue.move_to_end(job, last=not first)
        self._grow(past_size=job.urgent)

    def _queue_for(self, job: _Job) -> OrderedDict[_Job, None]:
        return self._urgent if job.urgent else self._waiting

    def _grow(self, past_size: bool = False) -> None:
        wanted = past_size or len(self._seats) < min(self.size, self._busy + self.waiting)
        if wanted and self._supervisor is not None:
            seat = next(self._seat_numbers)
            self._seats.add(seat)
            self._supervisor.tell(partial(self._supervisor.add_worker, seat))

    def _assign(self, job: _Job, worker: Worker) -> None:
        job.worker, worker._job = worker, job
        self._busy += 1
        worker.tell(job)

    def _release(self, worker: Worker) -> _Job | None:
        job, worker._job = worker._job, None
        if job is not None:
            job.worker = None
            self._busy -= 1
        return job

    def _begin(self, job: _Job, worker: Worker) -> bool:
        with self._lock:
            # A worker killed a moment ago still gets here, and its job may be another's by now.
            if job.worker is not worker or not worker.alive or job.future.done():
                return False
            job.begun = True
            return True

    def _check_in(self, worker: Worker) -> bool:
        """Give a free worker its next job. False means that it was killed in the meantime."""
        with self._lock:
            if not worker.alive or (worker._job and worker._job.worker is None):
                return False
            self._release(worker)
            if worker._actor_stopping:
                return True
            self._seats.add(worker._seat)  # It lacks one if its predecessor crashed while retiring.
            if len(self._seats) > self.size and not self._urgent:
                self._retire(worker)
            elif queue := self._urgent or self._waiting:
                self._assign(queue.popitem(last=False)[0], worker)
            else:
                worker._idle_since = self._clock()
                self._idle.append(worker)
            return True

    def _retire(self, worker: Worker) -> None:
        self._seats.discard(worker._seat)
        worker.finish()

    def _retire_if_idle(self, worker: Worker) -> float:
        """Retire a worker that has waited long enough, or say how soon to ask again."""
        with self._lock:
            if worker in self._idle:
                left = worker._idle_since + self.idle_seconds - self._clock()
                if left > 0:
                    return left
                self._idle.remove(worker)
                self._retire(worker)
            return self.idle_seconds

    def _abandon(self, job: _Job) -> None:
        with self._lock:
            self._queue_for(job).pop(job, None)
            worker = job.worker if job.begun else None
            if worker:
                job.worker = None  # Tells a worker that is just finishing not to take more.
        if worker:
            worker.kill("shutdown")

    def _worker_ended(self, worker: Worker, supervisor: "_PoolSupervisor") -> None:
        assert worker.exit
        with self._lock:
            job = self._release(worker)
            if worker in self._idle:
                self._idle.remove(worker)
            if supervisor is self._supervisor:
                if not worker.exit.abnormal:
                    self._seats.discard(worker._seat)
                if job and not job.begun and not job.future.done():
                    self._enqueue(job, first=True)
                    job = None
                self._grow()
        if job and job.begun:
            settle(job.future, ActorDied(worker.name, worker.exit))
        elif job:
            settle(job.future, Unavailable(self._cause))

    def _refuse(self, seat: int, cause: Exit) -> None:
        """Give up a seat that the system has no room for, and fail the job that it was for."""
        with self._lock:
            self._seats.discard(seat)
            queue = self._urgent or self._waiting
            job = queue.popitem()[0] if queue else None
            self._grow()
        if job:
            settle(job.future, Unavailable(cause))

    def _open(self, supervisor: "_PoolSupervisor") -> None:
        with self._lock:
            if supervisor.alive:
                self._supervisor, self._seats = supervisor, set()

    def _close(self, supervisor: "_PoolSupervisor", cause: Exit | None) -> None:
        with self._lock:
            if supervisor is not self._supervisor:
                return
            self._supervisor, self._cause = None, cause
            stranded = [*self._urgent, *self._waiting]
            self._urgent.clear()
            self._waiting.clear()
            self._idle.clear()
        for job in stranded:
            settle(job.future, Unavailable(cause))


class _PoolSupervisor(DynamicSupervisor):
    """One life of a pool, between two openings of its breaker."""

    def __init__(self, pool: Pool) -> None:
        max_restarts, max_seconds = pool._budget
        super().__init__(max_restarts=max_restarts, max_seconds=max_seconds, clock=pool._clock)
        self._pool = pool

    def on_start(self) -> None:
        super().on_start()
        self._pool._open(self)
        self.own(lambda: self._pool._close(self, self.exit))
        self._pool._on_open(self._pool)

    def on_stop(self) -> None:
        error = self._actor_requested_exit.error
        self._pool._close(self, error.exit if isinstance(error, RestartLimit) else None)
        super().on_stop()

    def describe(self) -> dict[str, Any]:
        return {**self._pool._describe(), **super().describe()}

    def add_worker(self, seat: int) -> None:
        """A worker that fails to start counts as one crash, and disturbs no busy sibling."""
        child = _Child(ChildSpec(str(seat), partial(self._new_worker, seat), restart="transient"))
        self._children += (child,)
        try:
            self._start(child)
        except StartError as error:
            self._failed(child, error)

    def _failed(self, child: _Child, error: StartError) -> None:
        """A shortage leaves the breaker shut: opening it would stop the workers in mid-job."""
        if shortage(error):
            self._drop(child)
            self._pool._refuse(int(child.spec.id), Exit("crashed", error))
        else:
            super()._failed(child, error)

    def _new_worker(self, seat: int) -> Worker:
        worker = self._pool._make_worker()
        worker.pool, worker._seat = self._pool, seat
        worker.own(lambda: self._pool._worker_ended(worker, self))
        return worker
