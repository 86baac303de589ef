"""`loom undo`."""

from argparse import ArgumentParser, Namespace

from loom.cli.by_user import show, undo_tool
from loom.cli.parser import add_project
from loom.errors import SettingsError

_ACTIONS = ("undo", "redo", "list")


def configure(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s [redo | list] [ID | --since ID] [options]"
    parser.add_argument(
        "pairs",  # The name under which `main` gathers the words that follow an option.
        metavar="[redo | list] [ID]",
        nargs="*",
        help="undo, unless redo or list is named; the latest change, unless an ID is",
    )
    parser.add_argument("--since", metavar="ID", help="this change and all later ones, as one")
    parser.add_argument("--dry-run", action="store_true", help="show the diff and write nothing")
    parser.add_argument("--limit", metavar="N", type=int, help="most rows to list (default: 20)")
    parser.add_argument("--offset", metavar="N", type=int, help="list an ID's diff from this line")
    add_project(parser)


def run(options: Namespace) -> int:
    words = list(options.pairs)
    action = words.pop(0) if words and words[0] in _ACTIONS else "undo"
    if len(words) > 1:
        raise SettingsError(
            f"{' '.join(words)!r} is not one ID. Write `loom undo [redo | list] [ID]`, "
            "or use --since ID for several changes."
        )
    arguments = {
        "action": action,
        "change": words[0] if words else None,
        "since": options.since,
        "limit": options.limit,
        "offset": options.offset,
        "dry_run": options.dry_run,
    }
    with undo_tool(options.project) as undo:
        return show(undo(**arguments))
