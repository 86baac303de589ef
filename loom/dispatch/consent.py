"""What the user may be asked after a refusal, and what their answer does."""

import os
import threading
import time
from typing import Any, NamedTuple

from loom.dispatch.call import Call
from loom.errors import SettingsError
from loom.project.reach import allowances, opened
from loom.project.reach.allowances import DEPENDENCIES, WORKTREES, Allowance
from loom.project.reach.reach import Reach
from loom_tools import Result
from loom_tools.api.caller import identity_of

WANTED = "wanted"
"""The key of a `Wanted` in a result's facts."""
ANSWERS = ("no", "once", "always")

_KEPT_SECONDS = 600
_MOST_HELD = 64
_SHOWN = 400


class Wanted(NamedTuple):
    allowance: Allowance
    path: str
    """The path that was refused."""
    advice: str
    """The note that names the command, for a user who is not asked."""
    has_run: bool
    """Whether the call had begun its work, so that it must not be repeated."""
    is_new_worktree: bool = False
    """Whether the user is asked about a `git worktree add` of this path."""


class Refusal(NamedTuple):
    """A call that has ended, and whose result waits for the user's answer."""

    call: Call
    result: Result

    @property
    def wanted(self) -> Wanted:
        wanted: Wanted = self.result.facts[WANTED]
        return wanted

    def noted(self, note: str) -> Result:
        """Its result, with this in place of the advice."""
        notes = [note if each == self.wanted.advice else each for each in self.result.notes]
        return self.result._replace(notes=notes)


class Consent:
    """Only a transport calls `answer`, with what its client sent. No tool can reach it."""

    def __init__(self, reach: Reach) -> None:
        self._reach = reach
        self._held: dict[str, Refusal] = {}
        self._declined: dict[Allowance, float] = {}
        self._for_next: dict[object, tuple[float, tuple[Allowance, ...]]] = {}
        self._lock = threading.Lock()
        """Guards the refusals that wait for the user's answer, and what was allowed once."""

    def should_ask(self, result: Result) -> bool:
        """After a no, the same question is not put again for a while."""
        wanted = result.facts.get(WANTED)
        if not isinstance(wanted, Wanted):
            return False
        return time.monotonic() > self._declined.get(wanted.allowance, 0)

    def hold(self, refusal: Refusal) -> str:
        """Keep it until its request comes again. Returns the token for `take`."""
        token = os.urandom(16).hex()
        with self._lock:
            self._held = dict([*self._held.items(), (token, refusal)][-_MOST_HELD:])
        return token

    def take(self, token: str) -> Refusal | None:
        with self._lock:
            return self._held.pop(token, None)

    def question(self, refusal: Refusal) -> dict[str, Any]:
        """The params of `elicitation/create`. A path or a command cannot add lines to them."""
        call, (allowance, path, _, has_run, _) = refusal.call, refusal.wanted
        what = {
            DEPENDENCIES: "read your toolchains' standard libraries and package sources",
            WORKTREES: "read and write this repository's other worktrees",
        }.get(allowance.what, f"read{' and write' * allowance.write} {allowance.what!r}")
        command = call.arguments.get("command")
        who = f"The command {command[:_SHOWN]!r}" if command else f"The tool {call.tool}"
        who += " (cut short here)" if command and command[_SHOWN:] else ""
        once = "for its next run" if has_run else "for this call"
        choice = {"type": "string", "title": "Allow", "enum": self._answers(refusal)}
        return {
            "message": f"Let the assistant {what}?\n"
            f"{who} {'was refused' if has_run else 'needs'} {path!r}, outside the project.\n"
            + (f"once: {once}. " if "once" in choice["enum"] else "")
            + f"always: in {str(self._reach.root)!r}, until `loom allow --revoke`.",
            "requestedSchema": {
                "type": "object",
                "properties": {"allow": choice},
                "required": ["allow"],
            },
        }

    def answer(self, refusal: Refusal, choice: object) -> Result | tuple[Allowance, ...]:
        """The call's last word, or if it is to be made now, what it is allowed for once."""
        call, wanted = refusal.call, refusal.wanted
        if choice not in self._answers(refusal):
            return refusal.result
        if choice == "no":
            self._declined[wanted.allowance] = time.monotonic() + _KEPT_SECONDS
            return refusal.noted(f"the user declined to allow {wanted.path}; do not work round it")
        try:
            opened.prepare(wanted.allowance, self._reach.worktrees)
            if wanted.is_new_worktree:
                opened.vouch_for([wanted.path], self._reach.worktrees)
            if choice == "always":
                allowances.allow(self._reach.root, wanted.allowance)
        except SettingsError as error:
            return refusal.noted(f"the user agreed, but it could not be allowed: {error}")
        once = (*call.once, wanted.allowance) if choice == "once" else call.once
        if not wanted.has_run:
            return once
        if once:
            with self._lock:
                self._for_next[_identity(call)] = time.monotonic() + _KEPT_SECONDS, once
        scope = " for one more run of this same command" if choice == "once" else ""
        return refusal.noted(
            f"the sandbox refused {wanted.path}, and the user has now allowed it{scope}. Nothing "
            "was run again: check what the first run did, then repeat it"
        )

    def spend(self, call: Call) -> tuple[Allowance, ...]:
        """What the user allowed for the next run of this command. It is given only once."""
        if not self._for_next or call.parent:
            return ()
        with self._lock:
            until, once = self._for_next.pop(_identity(call), (0, ()))
        return once if time.monotonic() < until else ()

    def _answers(self, refusal: Refusal) -> list[str]:
        """A job's output comes by another call than its command, so it has no "next run"."""
        is_a_command = refusal.call.options.command or not refusal.wanted.has_run
        return [each for each in ANSWERS if is_a_command or each != "once"]


def _identity(call: Call) -> object:
    command = call.options.command and call.options.command(call.arguments)
    command = call.arguments.get("command", command)
    cwd, stdin = call.arguments.get("cwd") or ".", call.arguments.get("stdin") or ""
    return identity_of(call.caller), call.client, call.tool, repr(command), cwd, stdin
