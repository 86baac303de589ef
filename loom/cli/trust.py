"""`loom trust`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from loom.cli.parser import add_project
from loom.errors import SettingsError

_EFFECTS = {
    "tools.modules": "runs these Python files, whatever they hold now or later",
    "mcp.servers": "starts these programs, or connects to these addresses",
    "languages": "starts these programs as language servers",
    "shell.env": "sets these variables for every command",
    "shell.writable": "lets commands write here",
    "shell.sandbox": "loosens the sandbox",
    "shell.network": "lets commands use the network",
    "model.editor": "sends the project's files to this model, on your key",
    "model.base_url": "sends the project's files and your key to this address",
}


def configure(parser: ArgumentParser) -> None:
    add_project(parser)
    parser.add_argument("--yes", "-y", action="store_true", help="approve without asking")
    parser.add_argument("--revoke", action="store_true", help="take back every approval")


def run(options: Namespace) -> int:
    from loom.project.settings import trust
    from loom.project.settings.load import load
    from loom.project.settings.places import require_root

    root = require_root(options.project)
    if options.revoke:
        trust.revoke(root)
        print(f"No setting of {root} is trusted now.")
        return 0
    if settings := load(root).sensitive:
        print(f"These settings of {root} need trust:\n")
        for key, value in settings.items():
            # As JSON, so that an escape sequence cannot redraw what the user is approving.
            shown = json.dumps(value, indent=2 if key in ("mcp.servers", "languages") else None)
            print(f"{key} = {shown}\n    {_EFFECTS.get(key, 'sets what the sub-agent may spend')}")
        if not _approve(root, [settings], options.yes):
            return 1
    from loom.project.project import Project
    from loom.services.languages.survey import programs_needing_trust

    # Only now, since the settings that were just approved may name other servers.
    if programs := programs_needing_trust(Project(root)):
        print("\n" * bool(settings) + f"These language servers of {root} need trust:\n")
        for program in programs:
            print(f"{json.dumps(program.path)}\n    {program.risk}")
        if not _approve(root, [program.approval for program in programs], options.yes):
            return 1
    if not (settings or programs):
        print(f"No setting of {root} needs trust.")
    return 0


def _approve(root: Path, approvals: list[dict[str, Any]], unasked: bool) -> bool:
    from loom.project.settings import trust

    if all(trust.is_approved(root, each) for each in approvals):
        print("\nThey are trusted already.")
        return True
    if not (unasked or _confirmed()):
        print("Not trusted.")
        return False
    for each in approvals:
        trust.approve(root, each)
    print("\nTrusted, until one of them changes.")
    return True


def _confirmed() -> bool:
    if not sys.stdin.isatty():
        raise SettingsError("There is no terminal to ask at. Pass --yes to approve these.")
    print("\nTrust them? [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
