"""Turning a refusal by the workspace or the sandbox into the allowance that would lift it."""

import os
from contextlib import suppress
from pathlib import Path

from loom.dispatch.call import Call
from loom.dispatch.consent import WANTED, Wanted
from loom.dispatch.service import Service
from loom.project.project import Project
from loom.project.reach.allowances import DEPENDENCIES, WORKTREES, Allowance
from loom.project.reach.reach import holder
from loom.project.sandbox.hiding import Newcomers
from loom.project.settings.places import logins_folder
from loom.services.reach.blocked_paths import Blocked, blocked_paths, new_worktree
from loom_tools import Result, ToolError
from loom_tools.commands.sandbox_hints import SANDBOX_HINT
from loom_tools.workspace.paths import REFUSED_PATH

_JOBS_KEPT = 100


class Refusals(Service):
    """It names the command in the result, and leaves a fact from which the user can be asked."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._reach = project.reach
        self._job_folders: dict[str, str] = {}
        self._newcomers: dict[str, Newcomers] = {}

    def before_call(self, call: Call) -> list[str]:
        command = call.options.command and call.options.command(call.arguments)
        if command and (path := new_worktree(command, self._folder(call))):
            allowance = self._for_command(Blocked(path, is_folder=True), call)
            is_new = not os.path.lexists(path) or (os.path.isdir(path) and _is_empty(path))
            if allowance and allowance.is_path and is_new:
                raise ToolError(
                    f"The command did not run: the sandbox would not let it make {path}.",
                    "denied",
                    facts={REFUSED_PATH: [path, True]},
                )
        return []

    def after_call(self, call: Call, result: Result) -> Result:
        if not (result.facts or result.notes):
            return result
        # No tool may set this fact itself, or pass on that of a call which it made.
        facts = {key: value for key, value in result.facts.items() if key != WANTED}
        refused, notes, wanted = facts.pop(REFUSED_PATH, None), list(result.notes), None
        if "job" in facts and call.options.command:
            latest = list(self._job_folders.items())[-_JOBS_KEPT:]
            self._job_folders = dict([*latest, (facts["job"], self._folder(call))])
            self._newcomers = dict(list(self._newcomers.items())[-_JOBS_KEPT:])
            self._newcomers[facts["job"]] = Newcomers(str(logins_folder()))
        is_built_in = call.origin.startswith("loom_tools.")
        if refused and (call.options.paths or not is_built_in):  # The others serve one project.
            path, write = refused
            is_ahead = result.error == "denied"  # It is that of `before_call`.
            allowance = Allowance(path, True) if is_ahead else self._for_tool(path, write)
            if allowance and not self._is_allowed(allowance, path, call):
                notes.append(advice := self._advice(allowance))
                wanted = Wanted(allowance, path, advice, False, is_new_worktree=is_ahead)
        elif SANDBOX_HINT in notes and (too_new := self._too_new(call, result)):
            notes[notes.index(SANDBOX_HINT)] = f"{too_new}; start the job again"
        elif SANDBOX_HINT in notes:
            for blocked in dict.fromkeys(blocked_paths(result.text, self._folder(call))):
                if allowance := self._for_command(blocked, call):
                    advice = f"the sandbox refused {blocked.path}; {self._advice(allowance)}"
                    notes[notes.index(SANDBOX_HINT)] = advice
                    wanted = Wanted(allowance, blocked.path, advice, has_run=True)
                    break
        may_allow = not (call.caller and call.caller.is_limited)
        # Only Loom's own tools are known to check their paths before they change anything.
        if wanted and is_built_in and may_allow and not call.parent:
            facts[WANTED] = wanted
        return result._replace(notes=notes, facts=facts)

    def _too_new(self, call: Call, result: Result) -> str | None:
        newcomers = self._newcomers.get(str(call.arguments.get("job")))
        return newcomers.blamed_in(result.text) if newcomers else None

    def _is_allowed(self, allowance: Allowance, path: str, call: Call) -> bool:
        """If so, the refusal had another cause, such as a plan that spans two projects."""
        served = [str(self._reach.root), *self._reach.writable(call.once)]
        return allowance in self._reach.allowances(call.once) or bool(holder(path, served))

    def _advice(self, allowance: Allowance) -> str:
        command = allowance.command(self._reach.root)
        return f"the user can allow it in their own terminal, with no restart: {command}"

    def _folder(self, call: Call) -> str:
        if folder := self._job_folders.get(str(call.arguments.get("job"))):
            return folder
        cwd = os.path.expanduser(str(call.arguments.get("cwd") or ".").replace("\0", ""))
        return os.path.join(call.place or self._reach.root or "/", cwd)

    def _for_tool(self, path: str, write: bool) -> Allowance | None:
        """The repository around the path, or else the path, or else the folder for a new file."""
        if write and self._project.settings.mcp.read_only:
            return None
        if not (write or os.path.exists(path)):
            return None
        if holder(path, self._reach.covered_worktrees()):
            return Allowance(WORKTREES, True)
        if holder(path, self._reach.dependencies()):
            return None if write else Allowance(DEPENDENCIES)
        around = [str(each) for each in (Path(path), *Path(path).parents)]
        tops = [each for each in around if os.path.exists(f"{each}/.git")]
        own = path if os.path.exists(path) else os.path.dirname(path)
        return self._first([*(top for top in tops[:1] if not self._holds_project(top)), own], write)

    def _for_command(self, blocked: Blocked, call: Call) -> Allowance | None:
        """None unless it is the sandbox, and not a file's permissions, that stands in the way."""
        path, grants = blocked.path, self._project.grants(call.once)
        if not grants or self._project.settings.mcp.read_only:
            return None
        around = [str(each) for each in (Path(path), *Path(path).parents)]
        missing = [each for each in around if not os.path.lexists(each)]
        existing = around[len(missing)]
        granted = map(os.path.realpath, filter(os.path.exists, grants["writable"]))
        if holder(path, granted) or not os.access(existing, os.W_OK):
            return None
        if holder(path, self._reach.covered_worktrees()):
            return Allowance(WORKTREES, True)
        if missing and blocked.is_folder and not missing[1:]:
            return self._first([path], write=True)
        if missing:
            return self._first([os.path.dirname(path)], write=True)
        if os.path.isdir(path):
            return None if self._holds_project(path) else self._first([path], write=True)
        folder = os.path.dirname(path)  # Most programs write a draft or a lock beside the file.
        return self._first([path] if self._holds_project(folder) else [folder, path], write=True)

    def _first(self, paths: list[str], write: bool) -> Allowance | None:
        """The first that can be allowed, and that one click should be enough for.

        It is never the home folder, nor one with programs on PATH, which run outside the sandbox.
        """
        programs = self._project.environment()["PATH"].split(os.pathsep) if write else []
        on_path = [os.path.realpath(each) for each in programs if os.path.isabs(each)]
        kept = [os.path.realpath(Path.home()), *on_path]
        narrow = [path for path in paths if not any(holder(each, [path]) for each in kept)]
        offered = (
            Allowance(path, write) for path in narrow if os.path.dirname(path) not in on_path
        )
        return next((each for each in offered if not self._reach.objection(each)), None)

    def _holds_project(self, folder: str) -> bool:
        return bool(holder(str(self._reach.root), [folder]))


def _is_empty(folder: str) -> bool:
    with suppress(OSError):
        return not os.listdir(folder)
    return False
