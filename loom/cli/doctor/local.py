"""The checks of the settings and of this machine.

Settings that wait for trust are a warning. A missing sandbox fails only if it is required, and one
that is there must let ordinary work succeed. No request is sent to the model, so a wrong key
passes.
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from loom.cli.doctor.findings import Finding, failure, ok, warning
from loom.cli.install.launcher import on_login_path
from loom.project.sandbox.policy import Sandbox
from loom.project.settings.load import Loaded
from loom.project.settings.model import Settings
from loom_tools import ToolError
from loom_tools.agent.provider import choose
from loom_tools.system.git import OPTIONS
from loom_tools.system.git_layout import find_layout


def settings(loaded: Loaded) -> Iterator[Finding]:
    files = [str(path) for path in loaded.files if os.path.exists(path)]
    yield ok(", ".join(files) or "The defaults. `loom init` writes a file to change them in.")
    yield from map(warning, loaded.warnings if loaded.trusted else loaded.warnings[:-1])


def trust(loaded: Loaded) -> Iterator[Finding]:
    keys = ", ".join(loaded.sensitive)
    if loaded.trusted:
        yield ok(f"Approved: {keys}" if keys else "No setting needs it.")
    else:
        yield warning(f"Ignored, and so not checked: {keys}. Run `loom trust` to review them.")


def git(root: Path | None) -> list[Finding]:
    if not (program := shutil.which("git") or on_login_path("git")):
        return [failure("git is not on PATH. Install it.")]
    in_repository = root and find_layout(root)
    commands = [["--version"], *([["rev-parse", "--git-dir"]] if in_repository else [])]
    said = []
    for command in commands:
        try:
            done = subprocess.run(
                [program, *OPTIONS, *command],
                cwd=root,
                capture_output=True,
                errors="replace",
                timeout=20,
            )
        except subprocess.TimeoutExpired:
            return [failure(f"`git {' '.join(command)}` does not end. Run it to see why.")]
        if done.returncode:
            why = " ".join(done.stderr.split())
            return [failure(f"{why} (Repair this until `git {' '.join(command)}` works here.)")]
        said.append(done.stdout.strip())
    if root and not in_repository:
        return [warning("This is no repository, so the git tool will not work. Run `git init`.")]
    return [ok(said[0])]


def sandbox(settings: Settings, root: Path | None) -> Iterator[Finding]:
    box = Sandbox.of(settings, root)
    if box.missing:
        repair = "Use macOS or a Linux kernel with Landlock, or change `sandbox` under [shell]."
        yield (failure if box.refusal else warning)(f"{box.warnings()[0]} {repair}")
        return
    if box.on:
        yield ok(f"On, {'with' if box.network else 'without'} the network.")
        yield from _try_sandbox(box, settings)
    else:
        yield warning("Off, so commands are not confined. Set `sandbox = true` under [shell].")
    yield from (warning(f"{each} Correct that, or take the key out.") for each in box.warnings())


def _try_sandbox(box: Sandbox, settings: Settings) -> Iterator[Finding]:
    environment = {**os.environ, **settings.shell.env}
    grants = box.grants(os.devnull, {**environment, "PATH": ""})  # With no PATH, it makes no cache.
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", "loom.project.sandbox.trial"],
            input=json.dumps([grants, environment]),
            capture_output=True,
            errors="replace",
            timeout=30,
        )
    except subprocess.TimeoutExpired:
        yield warning("A trial of the sandbox did not end. Run `loom doctor` again.")
        return
    if done.returncode:
        why = done.stderr.strip().rpartition("\n")[2] or f"exit code {done.returncode}"
        yield failure(f"No command can run in it: {why}. See `sandbox` under [shell].")
    else:
        yield from map(warning, json.loads(done.stdout))


def model(settings: Settings) -> Iterator[Finding]:
    if not settings.model.editor:
        yield ok("None is set. Only sub_agent needs one: see `editor` under [model].")
        return
    try:
        choose(settings.model.model_dump())
    except ToolError as error:
        yield failure(error.message)
    else:
        yield ok(f"{settings.model.editor} is set. No request was sent to it.")
