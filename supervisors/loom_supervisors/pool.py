"""A pool: jobs wait in one queue, and supervised workers are started as they are needed."""

import itertools
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from loom_supervisors.actor import Actor, settle
from loom_supervisors.dynamic import DynamicSupervisor
from loom_supervisors.exits import ActorDied, Exit, RestartLimit
from loom_supervisors.spec import Backoff, ChildSpec


class Unavailable(Exception):
    """The pool is down. `exit` is the crash that spent its restart budget, if one did."""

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
    """One seat in a pool. Override `work`; what it raises fails that job and crashes the worker."""

    pool: "Pool"
    _job: _Job | None = None
    _idle_since = 0.0

    def work(self, payload: Any) -> Any:
        raise TypeError(f"{type(self).__name__} must override work.")

    @property
    def busy(self) -> bool:
        return self._job is not None

    def _boot(self) -> None:
        self.on_start()
        self.pool._check_in(self)
        self.send_after(self.pool.idle_seconds, _IDLE)
        settle(self._ready, None)

    def _receive(self, message: Any) -> None:
        if isinstance(message, _Job):
            result = self.work(message.payload) if self.pool._begin(message) else None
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
    ) -> None:
        self.size = size
        self.idle_seconds = idle_seconds
        self._make_worker = worker
        self._budget = max_restarts, max_seconds
        self._describe = describe
        # Guards all that follows. No future is settled under it, since that runs others' code.
        self._lock = threading.Lock()
        self._supervisor: _PoolSupervisor | None = None
        self._cause: Exit | None = None
        self._waiting: OrderedDict[_Job, None] = OrderedDict()
        self._idle: list[Worker] = []
        self._seats = 0
        self._busy = 0

    def child_spec(self, id: str, backoff: Backoff | None = None) -> ChildSpec:
        return ChildSpec(id, lambda: _PoolSupervisor(self), backoff=backoff or Backoff())

    @property
    def waiting(self) -> int:
        """How many jobs have no worker yet."""
        return len(self._waiting)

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
                self._enqueue(job, first=urgent)
                return job.future
        job.future.set_exception(Unavailable(self._cause))
        return job.future

    def _enqueue(self, job: _Job, first: bool) -> None:
        if self._idle:
            self._assign(job, self._idle.pop())
            return
        self._waiting[job] = None
        self._waiting.move_to_end(job, last=not first)
        self._grow(past_size=job.urgent)

    def _grow(self, past_size: bool = False) -> None:
        wanted = past_size or self._seats < min(self.size, self._busy + len(self._waiting))
        if wanted and self._supervisor is not None:
            self._seats += 1
            self._supervisor.tell(self._supervisor.add_worker)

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

    def _begin(self, job: _Job) -> bool:
        with self._lock:
            job.begun = job.worker is not None and not job.future.done()
            return job.begun

    def _check_in(self, worker: Worker) -> bool:
        """Give a free worker its next job. False means that it was killed in the meantime."""
        with self._lock:
            if not worker.alive or (worker._job and worker._job.worker is None):
                return False
            self._release(worker)
            following = next(iter(self._waiting), None)
            if self._seats > self.size and not (following and following.urgent):
                self._unseat(worker)
            elif following:
                del self._waiting[following]
                self._assign(following, worker)
            else:
                worker._idle_since = time.monotonic()
                self._idle.append(worker)
            return True

    def _unseat(self, worker: Worker) -> None:
        self._seats -= 1
        worker.finish()

    def _retire_if_idle(self, worker: Worker) -> float:
        """Retire a worker that has waited long enough, or say how soon to ask again."""
        with self._lock:
            if worker in self._idle:
                left = worker._idle_since + self.idle_seconds - time.monotonic()
                if left > 0:
                    return left
                self._idle.remove(worker)
                self._unseat(worker)
            return self.idle_seconds

    def _abandon(self, job: _Job) -> None:
        with self._lock:
            self._waiting.pop(job, None)
            worker = job.worker if job.begun else None
            if worker:
                job.worker = None  # Tells a worker that is just finishing not to take more.
        if worker:
            worker.kill("shutdown")

    def _lost(self, worker: Worker, supervisor: "_PoolSupervisor") -> None:
        assert worker.exit
        with self._lock:
            job = self._release(worker)
            if worker in self._idle:
                self._idle.remove(worker)
            if supervisor is self._supervisor:
                # A crashed worker's seat waits for its restart. A retired one has left its own.
                self._seats -= worker.exit.reason == "shutdown"
                if job and not job.begun and not job.future.done():
                    self._enqueue(job, first=True)
                    job = None
                self._grow()
        if job:
            settle(job.future, ActorDied(worker.name, worker.exit))

    def _open(self, supervisor: "_PoolSupervisor") -> None:
        with self._lock:
            self._supervisor, self._seats = supervisor, 0

    def _close(self, supervisor: "_PoolSupervisor", cause: Exit | None) -> None:
        with self._lock:
            if supervisor is not self._supervisor:
                return
            self._supervisor, self._cause = None, cause
            stranded = list(self._waiting)
            self._waiting.clear()
            self._idle.clear()
        for job in stranded:
            settle(job.future, Unavailable(cause))


class _PoolSupervisor(DynamicSupervisor):
    """One life of a pool, between two openings of its breaker."""

    def __init__(self, pool: Pool) -> None:
        super().__init__(max_restarts=pool._budget[0], max_seconds=pool._budget[1])
        self._pool = pool
        self._numbers = itertools.count(1)

    def on_start(self) -> None:
        super().on_start()
        self._pool._open(self)
        self.own(lambda: self._pool._close(self, self.exit))

    def on_stop(self) -> None:
        error = self._last_wish.error
        self._pool._close(self, error.exit if isinstance(error, RestartLimit) else None)
        super().on_stop()

    def describe(self) -> dict[str, Any]:
        return {**self._pool._describe(), **super().describe()}

    def add_worker(self) -> None:
        self._add(ChildSpec(str(next(self._numbers)), self._new_worker, restart="transient"))

    def _new_worker(self) -> Worker:
        worker = self._pool._make_worker()
        worker.pool = self._pool
        worker.own(lambda: self._pool._lost(worker, self))
        return worker
