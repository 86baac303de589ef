"""`loom rewind`."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from loom.cli.by_user import declined, show, undo_tool
from loom.cli.parser import add_project
from loom.project.settings.places import require_root

_DRY_RUN = "dry run:"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "to",
        metavar="X",
        nargs="?",
        help="a change's ID, a checkpoint, or a time ago such as 10m (default: the latest change)",
    )
    parser.add_argument(
        "--paths", metavar="PATH", nargs="+", action="extend", help="only these files and folders"
    )
    parser.add_argument("--dry-run", action="store_true", help="show it, and write nothing")
    parser.add_argument("--yes", "-y", action="store_true", help="do not ask")
    parser.add_argument(
        "--prompts", action="store_true", help="list your prompts, each with a number to use as X"
    )
    add_project(parser)


def run(options: Namespace) -> int:
    from loom.cli.prompts import list_prompts, resolve_number

    if options.prompts:
        return list_prompts(options.project)
    options.to = resolve_number(options.project, options.to)
    paths = options.paths
    if paths and Path.cwd().is_relative_to(require_root(options.project)):
        paths = list(map(os.path.abspath, paths))
    with undo_tool(options.project) as undo:
        plan = undo(action="rewind", to=options.to, paths=paths, dry_run=True)
        if options.dry_run or "to" not in plan.facts:
            return show(plan)
        show(plan._replace(notes=[note for note in plan.notes if not note.startswith(_DRY_RUN)]))
        if not options.yes and declined("Rewind?"):
            print("Nothing was written.")
            return 1
        # By its ID, since "10m" and "the latest change" move on while the user reads.
        done = undo(action="rewind", to=plan.facts["to"], paths=paths)
    if change := done.facts.get("change"):
        lead, _, files = done.text.partition("\n")
        as_shown = files == plan.text.partition("\n")[2]
        notes = [note for note in done.notes if note not in plan.notes and change not in note]
        notes.append(f"`loom undo {change}` takes this back")
        done = done._replace(text=lead if as_shown else done.text, notes=notes)
    return show(done)
