"""`loom dashboard`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from loom.cli.parser import add_project


def configure(parser: ArgumentParser) -> None:
    add_project(parser, "the project to show first (default: found)")
    parser.add_argument("--port", type=_port, default=0, metavar="N", help="default: any free one")
    parser.add_argument("--no-open", action="store_true", help="only print the address")
    parser.add_argument("--read-only", action="store_true", help="offer no undo or rewind")


def run(options: Namespace) -> int:
    from loom.cli.decisions import open_project
    from loom.dashboard.projects import Projects
    from loom.dashboard.serve import serve
    from loom.project.settings.places import find_root

    projects = Projects(find_root(options.project), lambda root: open_project(root)[0])
    serve(projects, options.port, browse=not options.no_open, read_only=options.read_only)
    return 0


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise ArgumentTypeError(f"must be from 1 to 65535, or 0 for any free one, not {text!r}")
    return int(text)
