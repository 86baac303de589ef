"""A job that began as an ordinary `shell` call.

It keeps its pipes, so it cannot be typed at. What it had changed by then is a change of its own. A
command that cannot become a job runs on to its time limit.
"""

import os
import signal
from collections.abc import Callable
from contextlib import suppress

from loom.dispatch.workers.handover import follow
from loom.services.jobs.job import Job
from loom.services.jobs.log import Log
from loom_supervisors import ChannelClosed, Port
from loom_tools import Result


class ContinuedJob(Job):
    """It owns the worker's process that started the command, and that passes on the output.

    So the command is never started again, and stays in its sandbox and under its keeper.
    """

    def __init__(
        self, command: str, log: Log, report: Callable[[], Result], worker: Port, group: int
    ) -> None:
        super().__init__(command, log, report)
        self._worker: Port | None = worker
        self._group = group

    def on_start(self) -> None:
        super().on_start()
        assert self._worker
        self._adopt(self._worker).monitor(self._exit_code.set_result)
        self._start_collecting()

    def interrupt(self) -> None:
        self.log.mark()
        if (port := self._port) and port.pid:
            with suppress(OSError):
                if os.getsid(self._group) == os.getsid(port.pid):  # The number may be reused.
                    os.killpg(self._group, signal.SIGINT)

    def _collect(self) -> None:
        worker, self._worker = self._worker, None  # An ended job must not keep its descriptors.
        assert worker
        outcome = None
        with suppress(ChannelClosed):
            outcome = follow(worker, self._add).data
        worker.close()
        code = self._exit_code.result()
        if outcome:
            code, self.failed_stages, self.advice = outcome
        else:
            self._why = self._why or f"ended, because its worker {Port.explain(code)}"
        self.effects = self._report()
        self.log.end(self._ending(code))
        self.finish()

    def _add(self, text: str) -> None:
        self.log.add(chunk := text.encode("latin-1"))
        self._pace(chunk)
