"""The `git` tool: which operations there are, what each takes, and which of them write.

A switch to a new branch at HEAD changes no file, so it works even where the sandbox covers only
part of the work tree.
"""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any, Literal, NamedTuple, cast

from loom_tools import Context, ToolError, ToolSettings, os_errors, tool
from loom_tools.commands.runner import BACKSTOP, time_allowed
from loom_tools.git import committing, nested, reading, stashing, writing
from loom_tools.git.arguments import Args
from loom_tools.git.repository import Repository
from loom_tools.system.locks import locked

Operation = Literal[
    "status", "diff", "log", "show", "blame", "branch", "switch", "add", "reset", "commit", "stash"
]

_BUSY = "Another git call is still writing. Try again when it has answered."


class _Handler(NamedTuple):
    run: Callable[[Repository, Args], str]
    fields: str
    example: str
    writes: bool = False


_HANDLERS = {
    "status": _Handler(reading.status, "files", '{"files": ["src"]}'),
    "diff": _Handler(reading.diff, "files staged ref stat", '{"ref": "main...HEAD"}'),
    "log": _Handler(reading.log, "files ref count search lines stat", '{"file": "app.py"}'),
    "show": _Handler(reading.show, "ref files stat", '{"ref": "HEAD~1"}'),
    "blame": _Handler(reading.blame, "files lines ref", '{"file": "app.py", "lines": "10-20"}'),
    "branch": _Handler(reading.list_branches, "name", "{}"),
    "stash list": _Handler(reading.list_stashes, "action", '{"action": "list"}'),
    "stash show": _Handler(reading.show_stash, "action ref files stat", '{"action": "show"}'),
    "branch create": _Handler(writing.create_branch, "name create ref", '{"name": "fix"}', True),
    "switch": _Handler(writing.switch, "name create ref", '{"name": "main"}', True),
    "add": _Handler(writing.add, "files", '{"files": ["."]}', True),
    "reset": _Handler(writing.reset, "files", '{"files": ["app.py"]}', True),
    "commit": _Handler(committing.commit, "message files", '{"message": "Fix the parser"}', True),
    "stash push": _Handler(stashing.push, "action message files", '{"message": "Try"}', True),
    "stash apply": _Handler(stashing.restore, "action ref", '{"action": "apply"}', True),
    "stash pop": _Handler(stashing.restore, "action ref", '{"action": "pop"}', True),
}

_CHECK_OUT = ("switch", "stash push", "stash apply", "stash pop")


def _reading_form(schema: dict[str, Any]) -> str:
    operations = ["status", "diff", "log", "show", "blame", "branch", "stash"]
    schema["properties"]["operation"]["enum"] = operations
    fields = schema["properties"]["args"]["properties"]
    fields["action"]["enum"] = ["list", "show"]
    del fields["message"], fields["name"], fields["create"]
    return (
        "Read local git. args by operation: status: files. diff: files, staged, ref (or A..B), "
        "stat. log: file, ref, count, search (text added or removed), lines, stat. show: ref (or "
        'REF:path), files, stat. blame: file, lines ("10-20"), ref. branch: none. stash: action '
        "(list or show), ref."
    )


def _seconds(settings: ToolSettings) -> float:
    """Under the minute that clients wait, unless the user allows commands more: hooks are such."""
    return max(50, settings.shell_timeout_ms / 1000)


def _command(arguments: Mapping[str, Any]) -> str | None:
    """What to call it in the history, unless it only reads. Hooks may change files too."""
    args = cast(Args, {key: value for key, value in (arguments.get("args") or {}).items() if value})
    name = _variant(arguments["operation"], args)
    target = args.get("name") or args.get("ref") or ""
    return f"git {name} {target}".strip() if _HANDLERS[name].writes else None


@tool(
    name="git",
    destructive=False,
    timeout=lambda _, settings: _seconds(settings) + BACKSTOP,
    sandboxed=True,
    paths=["args.file", "args.files"],
    command=_command,
    reading_form=_reading_form,
    uses_settings=["shell_timeout_ms", "shell_activate"],
)
def Git(ctx: Context, operation: Operation, args: Args | None = None, cwd: str = "") -> str:
    """Local git; never discards work. args by operation: status, add, reset (unstages): files.
    diff: files, staged, ref (or A..B), stat. log: file, ref, count, search (text added or
    removed), lines, stat. show: ref (or REF:path), files, stat. blame: file, lines ("10-20"), ref.
    branch: name (creates), ref. switch: name, create. commit: message, files. stash: action,
    message, files, ref.

    Args:
        operation: For others, use shell.
    """
    # Some clients fill in every field, so an empty one counts as absent.
    args = cast(Args, {field: value for field, value in (args or {}).items() if value})
    name = _variant(operation, args)
    handler = _HANDLERS[name]
    if handler.writes and ctx.settings.read_only:
        allowed = ", ".join(name for name, handler in _HANDLERS.items() if not handler.writes)
        raise ToolError(
            f"This server is read-only, and {name} writes. These work: {allowed}.", "read_only"
        )
    _check_fields(name, handler, args)
    if cwd and not handler.writes:
        nested.refuse_if_only_readable(ctx.workspace, cwd)
    if (folder := ctx.workspace.resolve_cwd(cwd)) != ctx.workspace.root:
        args = reading.from_folder(folder, args)
    seconds = time_allowed(ctx, _seconds(ctx.settings))
    deadline = time.monotonic() + seconds
    with ExitStack() as held:
        if handler.writes:  # Writers queue here: git fails on a locked index rather than waiting.
            path = ctx.workspace.scratch / "output/git.lock"
            with os_errors("The git tool's lock"):
                if not held.enter_context(locked(path, deadline - min(10, seconds / 2))):
                    raise ToolError(_BUSY, "busy")
        paths = reading.named_paths(ctx.workspace, args)
        root = nested.folder_for(ctx.workspace, paths, folder)
        left = round(deadline - time.monotonic(), 1)
        repo = Repository(ctx, left, writes=handler.writes, root=root)
        nested.note_other_repositories(repo, list(map(repo.own_name, paths)))
        if name in _CHECK_OUT and not (args.get("create") and "ref" not in args):
            repo.require_whole_tree(name)
        return handler.run(repo, args)


def _variant(operation: Operation, args: Args) -> str:
    if operation == "stash":
        return f"stash {args.get('action', 'push')}"
    if operation == "branch" and ("name" in args or "create" in args):
        return "branch create"
    return operation


def _check_fields(name: str, handler: _Handler, args: Args) -> None:
    """A field that was ignored, such as a ref for reset, would leave the caller misled."""
    fields = handler.fields.split()
    if unused := [field for field in args if ("files" if field == "file" else field) not in fields]:
        raise ToolError(
            f"{name} does not take {', '.join(unused)}. It takes {', '.join(fields)}. "
            f"Example: args={handler.example}."
        )
    for field, value in ("ref", args.get("ref", "")), ("name", args.get("name", "")):
        if value.startswith("-"):
            raise ToolError(
                f"{field} {value!r} starts with a dash, and options are not accepted. "
                "Name a branch, tag or commit, such as main or HEAD~1."
            )
