"""`loom decisions`."""

import os
import sys
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

from loom.cli.decisions_records import import_folder
from loom.cli.decisions_share import set_up_sharing
from loom.cli.parser import add_project
from loom.cli.terminal import read_input
from loom.errors import SettingsError
from loom.project.settings.deny import deny_regex
from loom.project.settings.load import load
from loom.project.settings.places import require_root, state_folder
from loom_tools import ToolError, Workspace, os_errors
from loom_tools.decisions import drawing, page, queries
from loom_tools.memory import exchange, opening
from loom_tools.memory.graph import Graph
from loom_tools.memory.node import NodeType, plain
from loom_tools.memory.place import USUAL_EXPORT
from loom_tools.memory.wording import headline
from loom_tools.system.atomic_write import save_users_file
from loom_tools.text.wording import counted

_Action = Callable[[Namespace, Workspace, bool], str]


def configure(parser: ArgumentParser) -> None:
    add_project(parser)
    parser.set_defaults(action=_list, type=None, limit=50)
    actions = parser.add_subparsers(metavar="ACTION")

    def add(name: str, action: _Action, summary: str) -> ArgumentParser:
        command = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        add_project(command, default=SUPPRESS)
        command.set_defaults(action=action)
        return command

    command = add("list", _list, "the newest nodes, one a line (the default)")
    command.add_argument("--type", choices=get_args(NodeType))
    command.add_argument("--limit", type=_limit, default=50, metavar="N", help="default: 50")
    add("briefing", _briefing, "what an assistant is told when it starts")
    command = add("show", _show, "one node, with its links")
    command.add_argument("id", metavar="ID")
    command.add_argument("--history", action="store_true", help="the whole story of its goal")
    command = add("search", _search, "ranked search of titles and descriptions")
    command.add_argument("words", metavar="WORD", nargs="+")
    command.add_argument("--limit", type=_limit, default=10, metavar="N", help="default: 10")
    command = add("graph", _graph, "a diagram of everything, or of one node's goal")
    command.add_argument("id", metavar="ID", nargs="?")
    command.add_argument("--format", choices=("mermaid", "dot"), default="mermaid")
    command = add("export", _export, "write sorted JSON Lines to commit, or a page to review")
    command.add_argument("--format", choices=("jsonl", "markdown"), default="jsonl")
    command.add_argument("file", metavar="FILE", nargs="?", default="-", help="default: stdout")
    command.add_argument("--force", action="store_true", help="replace FILE whatever it holds")
    command = add("import", _import, "merge an export, or a folder of Markdown decision records")
    command.add_argument("file", metavar="FILE", help="an export, - for stdin, or a folder")
    command = add("share", _share, "keep a file in the repository in step with the graph")
    command.add_argument("file", metavar="PATH", nargs="?", help=f"default: {USUAL_EXPORT}")


def open_project(root: Path) -> tuple[Workspace, bool]:
    """The project under its deny rules, with no server, and whether its settings say read-only."""
    settings = load(root).settings
    workspace = Workspace(
        str(root),
        state=str(state_folder()),
        scratch=os.devnull,
        deny=deny_regex(tuple(settings.workspace.deny)),
        decisions_file=settings.decisions.share,
    )
    return workspace, settings.mcp.read_only


def run(options: Namespace) -> int:
    workspace, read_only = open_project(require_root(options.project))
    try:
        text = options.action(options, workspace, read_only)
    except ToolError as error:
        print(error, file=sys.stderr)
        return 1
    if text:
        print(text)
    return 0


@contextmanager
def _reading(workspace: Workspace, read_only: bool) -> Iterator[Graph]:
    with opening.reading(workspace, read_only=read_only) as graph:
        for note in graph.notes:
            print(f"[loom] {note}", file=sys.stderr)
        yield graph


def _list(options: Namespace, workspace: Workspace, read_only: bool) -> str:
    with _reading(workspace, read_only) as graph:
        nodes = graph.recent(options.limit + 1, [options.type] if options.type else [])
        lines = [f"{node.created[:10]} {headline(graph, node)}" for node in nodes[: options.limit]]
    if len(nodes) > options.limit:
        lines.append("[loom] there are more; raise --limit")
    return "\n".join(lines) or f"No {options.type or 'decision'} has been logged."


def _briefing(options: Namespace, workspace: Workspace, read_only: bool) -> str:
    return queries.brief(workspace, read_only=read_only).render()


def _show(options: Namespace, workspace: Workspace, read_only: bool) -> str:
    with _reading(workspace, read_only) as graph:
        if options.history:
            return queries.history(graph, options.id, 1000).render()
        return queries.node(graph, options.id).render()


def _search(options: Namespace, workspace: Workspace, read_only: bool) -> str:
    if not (text := " ".join(options.words).strip()):
        raise SettingsError("There is nothing to search for. Give a word.")
    with _reading(workspace, read_only) as graph:
        return queries.search(graph, text, options.limit).render()


def _graph(options: Namespace, workspace: Workspace, read_only: bool) -> str:
    draw = drawing.dot if options.format == "dot" else drawing.mermaid
    with _reading(workspace, read_only) as graph:
        if options.id:
            return draw(graph, [node for _, node in graph.story(graph.get(options.id), -1)])
        return draw(graph, graph.everything())


def _export(options: Namespace, workspace: Workspace, read_only: bool) -> str:
    name, path = options.file, Path(options.file)
    is_guarded = name != "-" and not options.force and os.path.isfile(path)
    render = _as_page if options.format == "markdown" else _as_lines
    data, what = render(workspace, read_only, name, is_guarded)
    if name == "-":
        sys.stdout.buffer.write(data)
        return ""
    with os_errors(name):
        if path.exists() and not path.is_file():  # a pipe or a device
            path.write_bytes(data)
        else:  # A write that fails leaves the old export whole.
            save_users_file(path, data)
    return f"Wrote {what} to {name}."


def _as_lines(
    workspace: Workspace, read_only: bool, name: str, is_guarded: bool
) -> tuple[bytes, str]:
    try:
        held = exchange.load(read_input(name), name) if is_guarded else []
    except ToolError as error:
        raise ToolError(f"{error.message} Or pass --force to replace it.", error.kind) from None
    with _reading(workspace, read_only) as graph:
        if unseen := exchange.news(graph, held):
            raise ToolError(
                f"{name} has news of {counted(len(unseen), 'node')}, which this export would lose. "
                f"Run `loom decisions import {name}` first, or pass --force.",
                "stale",
            )
        nodes = graph.everything()
    return exchange.dump(nodes), counted(len(nodes), "node")


def _as_page(
    workspace: Workspace, read_only: bool, name: str, is_guarded: bool
) -> tuple[bytes, str]:
    with _reading(workspace, read_only) as graph:
        data, count = page.page(graph).encode(errors="replace"), graph.count()
    if is_guarded and (
        why := page.why_not_replace(read_input(name).decode("utf-8-sig", "replace"))
    ):
        raise ToolError(f"{name} {why}. Name another file, or pass --force to replace it.")
    return data, f"a page of {counted(count, 'node')}"


def _import(options: Namespace, workspace: Workspace, read_only: bool) -> str:
    _require_writable(read_only, "import")
    if options.file != "-" and os.path.isdir(options.file):
        return import_folder(workspace, options.file)
    if options.file.lower().endswith((".md", ".markdown")):
        raise ToolError(f"To import {options.file}, name its folder: records refer to each other.")
    name = "stdin" if options.file == "-" else options.file
    nodes = exchange.load(read_input(options.file), name)
    source = name if options.file == "-" else _source(workspace, name)
    with opening.writing(workspace, with_shared=False) as graph:
        count, added, updated, _, remarks = exchange.merge(graph, nodes, source, asked=True)
    notes = opening.publish(workspace)  # If that is the file imported, it makes the same remarks.
    summary = f"{added:,} added, {updated:,} updated, {count - added - updated:,} already known."
    return "\n".join([summary, *remarks, *(n for n in notes if not n.endswith(tuple(remarks)))])


def _share(options: Namespace, workspace: Workspace, read_only: bool) -> str:
    _require_writable(read_only, "share")
    name = options.file and workspace.relative(workspace.resolve(os.path.abspath(options.file)))
    return set_up_sharing(workspace, name or workspace.decisions_file or USUAL_EXPORT)


def _source(workspace: Workspace, name: str) -> str:
    """How a node names the file that it came from."""
    inside = workspace.relative(os.path.realpath(name))
    return plain(os.path.basename(name) if os.path.isabs(inside) else inside)


def _require_writable(read_only: bool, verb: str) -> None:
    if read_only:
        raise ToolError(
            f"Loom is read-only here. Turn off read_only or LOOM_READ_ONLY to {verb}.", "read_only"
        )


def _limit(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"must be a whole number from 1, not {text!r}")
    return min(int(text), 1 << 31)
