"""`loom history`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from loom.cli.by_user import declined
from loom.cli.doctor.history import check, mebibytes
from loom.cli.parser import add_project
from loom.cli.terminal import say, warn
from loom.project.settings.load import load
from loom.project.settings.places import require_root, state_folder
from loom_tools.history import database
from loom_tools.history.summary import summary
from loom_tools.text.wording import counted
from loom_tools.workspace.changeset.store import Store


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "`loom undo list` shows the changes."
    parser.add_argument(
        "action",
        nargs="?",
        choices=("status", "clear"),
        default="status",
        help="say what is covered (the default), or remove this project's history",
    )
    parser.add_argument("--yes", "-y", action="store_true", help="clear without asking")
    add_project(parser)


def run(options: Namespace) -> int:
    root = require_root(options.project)
    settings = load(root).settings
    if options.action == "status":
        say(*(finding.text for finding in check(settings, root)))
        return 0
    if settings.mcp.read_only:
        warn("This project is read-only, so its history is left as it is.")
        return 1
    found = summary(state_folder(), root)
    say(f"{root} has {counted(found['changes'], 'change')}, in {mebibytes(found['bytes'])}.")
    if not options.yes and declined("Remove its history for good?"):
        print("Nothing was removed.")
        return 1
    # The records go first, or a running server could take them into its new database.
    Store(state_folder()).history(str(root)).clear()
    path = database.path_of(state_folder(), root)
    database.remove(path)
    Path(f"{path}.damaged").unlink(missing_ok=True)
    print("The history is cleared. No file of the project was changed.")
    return 0
