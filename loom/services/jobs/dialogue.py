"""Typing at a job, and waiting for what it does next.

Input first waits for a busy program to reach its prompt. With `until`, the reply is over at a match
in what follows the input. Without, it is over when the job accepts input again or ends, or has been
silent and idle for 2 s after printing something or without reading the input.
"""

import re
import time
from collections.abc import Callable

from loom.dispatch.call import Call
from loom.services.jobs.job import Activity, Job
from loom_tools import ToolError

_LINE_LIMIT = 4000
"""Bytes. A terminal cuts a longer line of input without a word."""
_LOOK_INTERVAL = 0.02
_PAUSE, _SILENCE = 0.5, 2.0
"""Seconds of quiet that suggest a prompt, and that end the wait for a reply that shows none."""
_TO_START, _TO_BE_READY = 10.0, 3.0
"""The most seconds that a job's first input, and each later one, waits for a prompt."""
_TO_SETTLE = 0.25


class Dialogue:
    """One call's dealings with one job, within the call's time."""

    def __init__(self, job: Job, call: Call, seconds: float, until: str | None = None) -> None:
        self._job, self._call = job, call
        self._deadline = time.monotonic() + seconds
        self._last_busy = time.monotonic()
        self._pattern = None
        if until:  # Stopping a job must need no import.
            from loom_tools.finding.pattern import compile_pattern

            self._pattern = compile_pattern(until, for_plain_text=r"put the text in \Q...\E")
        call.reply.add_done_callback(lambda _: job.log.wake())

    def write(self, text: str) -> list[str]:
        """A program that is still starting may discard input, or print a prompt after it."""
        keys = keystrokes(text)
        patience = _TO_BE_READY if self._job.log.is_marked else _TO_START
        self._wait_for(self._is_ready, min(patience, (self._deadline - time.monotonic()) / 2))
        if not self._call.reply.done():
            self._job.type(keys)
        return self._reply()

    def interrupt(self) -> list[str]:
        self._job.interrupt()
        return self._reply()

    def wait(self) -> list[str]:
        """Until the unread output matches, the job ends, or time is up. Returns a note on which."""
        if self._pattern:
            return self._match(reply_only=False)
        with self._job.log.changed:
            self._job.log.changed.wait_for(self._is_over, self._deadline - time.monotonic())
        return []

    def wait_for_prompt(self) -> None:
        self._wait_for(self._shows_prompt)

    def _shows_prompt(self) -> bool:
        """Where the system does not tell, a prompt is an unfinished line with quiet after it."""
        now, log = self._job.activity(), self._job.log
        if now.accepting is not None or now.quiet < _PAUSE:
            return bool(now.accepting)
        with log.changed:
            return bool(log.unread().rpartition("\n")[2])

    def _reply(self) -> list[str]:
        if self._pattern:
            return self._match(reply_only=True)
        self._wait_for(self._has_replied)
        return []

    def _match(self, *, reply_only: bool) -> list[str]:
        log, pattern, text = self._job.log, self._pattern, b""
        assert pattern

        def matches() -> bool:
            nonlocal text
            with log.changed:
                text = log.unread(reply_only=reply_only).encode(errors="replace")
            return bool(text and pattern.search(text, 0, len(text)))

        if not self._wait_for(matches, on_output=True):
            return [
                f"until did not match the output since the {'input' if reply_only else 'last read'}"
            ]
        if not text.endswith(b"\n"):  # It may be a prompt, which only some quiet can show.
            self._wait_for(lambda: bool(self._job.activity().accepting), _TO_SETTLE)
        return ["until matched"]

    def _is_ready(self) -> bool:
        now = self._job.activity()
        return bool(now.accepting) or self._idle_seconds(now) >= _PAUSE

    def _has_replied(self) -> bool:
        now, has_printed = self._job.activity(), self._job.log.since_mark > 0
        if now.accepting is None:
            return now.quiet >= (_PAUSE if has_printed else _SILENCE)
        is_stalled = self._idle_seconds(now) >= _SILENCE
        return now.accepting or (is_stalled and (has_printed or now.unread_input))

    def _idle_seconds(self, now: Activity) -> float:
        """One look proves little: a program that is at work often waits for a disk or a child."""
        if now.accepting is None:
            return now.quiet
        if now.busy:
            self._last_busy = time.monotonic()
        return min(now.quiet, time.monotonic() - self._last_busy)

    def _is_over(self) -> bool:
        return bool(self._job.log.ending) or self._call.reply.done()

    def _wait_for(
        self, condition: Callable[[], bool], seconds: float = 86_400, *, on_output: bool = False
    ) -> bool:
        """Whether it came true in time. With `on_output`, only new output can make it so."""
        log = self._job.log
        deadline = min(self._deadline, time.monotonic() + seconds)
        while True:
            was_over, printed, began = self._is_over(), log.since_mark, time.monotonic()
            if condition():
                return True
            if was_over or began >= deadline:
                return False
            # A look may read all that is unread, so a flood gets a small share of the time.
            time.sleep(min(max(_LOOK_INTERVAL, 4 * (time.monotonic() - began)), deadline - began))
            with log.changed:
                if on_output and printed == log.since_mark and not self._is_over():
                    log.changed.wait(deadline - time.monotonic())


def input_notes(now: Activity) -> list[str]:
    if now.accepting:
        return ["accepting input"]
    if now.unread_input:
        return ["it has yet to read some input"]
    if now.accepting is None and now.quiet >= _PAUSE:
        return ["it is quiet, and may be accepting input"]
    return []


def keystrokes(text: str) -> str:
    """What to type for this input: Enter is added, except after Ctrl-C or Ctrl-D."""
    if any(len(line) > _LINE_LIMIT for line in text.encode(errors="replace").split(b"\n")):
        said = f"A job takes lines of up to {_LINE_LIMIT:,} bytes. Put longer input in a file."
        raise ToolError(said, "too_large")
    if not text.endswith(("\n", "\r", "\x03", "\x04")):
        return text + "\n"
    if re.search(r"[^\n\x04]\x04\Z", text):
        return text + "\x04"  # In mid-line, the first only hands over the line.
    return text
