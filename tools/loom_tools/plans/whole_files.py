"""The `file.*` operations.

A symbolic link is itself renamed or deleted, and its target text does not change, but a copy of one
copies what it points to. A folder takes along its empty folders, its modes, and its links as links.
Neither a glob nor `write_policy` touches an ignored file that only came along. A folder that holds
a protected file is refused, and so is deleting one that holds a read-only file.
"""

from pathlib import Path

from loom_tools import ToolError
from loom_tools.plans.fields import Fields
from loom_tools.plans.stage import Stage
from loom_tools.plans.touched_files import require_file_name
from loom_tools.text.encoding import Encoding
from loom_tools.text.line_ends import conform, end_near
from loom_tools.workspace.changeset.record import is_file, is_folder, is_link
from loom_tools.workspace.lookalikes import lookalike


def create(stage: Stage, op: Fields) -> None:
    path, content = stage.path(op["path"]), op.get("content", "")
    require_free(stage, path, op.get("force", False))
    old = stage.change.read(path) if stage.change.exists(path) else b""
    if not old and (twin := lookalike(stage.ctx.workspace, path)):
        stage.note(f"the new file's name looks the same as {twin}")
    encoding = Encoding.of(old, stage.encoding)
    if not old or encoding.is_binary(old):
        stage.write(path, b"")
        stage.write_text(path, content)
    else:
        content = content.removeprefix("\ufeff") if encoding.bom else content
        stage.write_text(path, conform(content, stage.text(path)))


def extend(stage: Stage, op: Fields) -> None:
    """`file.append` and `file.prepend`."""
    path = stage.path(op["path"])
    text = "" if op.get("force") and not stage.change.exists(path) else stage.text(path)
    at = len(text) if op["op"] == "file.append" else 0
    stage.write_text(path, text[:at] + conform(op["content"], "", end_near(text, at)) + text[at:])


def delete(stage: Stage, op: Fields) -> None:
    path = stage.path(op["path"])
    version, members = stage.change.version(path), stage.inside(path)
    if members or (version and not is_file(version)):
        for each in path, *members:
            stage.put(each, None)
    elif version or not op.get("force"):
        if version:
            require_file_name(op["path"])
        stage.delete(path)


def transfer(stage: Stage, op: Fields) -> None:
    """`file.rename` and `file.copy`."""
    source, target = map(stage.path, ends(op))
    keep = op["op"] == "file.copy"
    if not _transfer_tree(stage, op, source, target, keep=keep):
        (_duplicate if keep else move)(stage, source, target, op.get("force", False))


def _transfer_tree(stage: Stage, op: Fields, source: Path, target: Path, *, keep: bool) -> bool:
    """Copy or move a link, or a folder with all that it holds. False if the source is neither."""
    version, members = stage.change.version(source), stage.inside(source)
    if not members and not is_folder(version):
        for typed in ends(op) if version else ():
            require_file_name(typed)
        if not is_link(version):
            return False
    if target.is_relative_to(source):
        raise ToolError(f"{stage.name(source)} cannot go into itself. Give another path for to.")
    found = stage.change.version(target)
    replaceable = is_link(version) and not is_folder(found) and op.get("force")
    if (found and not replaceable) or stage.inside(target):
        raise ToolError(
            f"{stage.name(target)} already exists. Delete it first, or give the whole new path.",
            "already_exists",
        )
    for path, each in (({source: version} if version else {}) | members).items():
        new, inner = target / path.relative_to(source), path != source
        on_disk = stage.carried.get(path) if path in stage.writers else path
        stage.put(new, each)
        if on_disk:
            stage.carried[new] = on_disk
        if not keep:
            stage.origins[str(new)] = stage.origins.get(str(path), str(path))
            stage.put(path, None, force=inner)  # A read-only file moves with its folder.
    return True


def ends(op: Fields) -> tuple[str, str]:
    return op.get("from") or op["path"], op["to"]


def move(stage: Stage, source: Path, target: Path, force: bool | None = None) -> None:
    _duplicate(stage, source, target, force)
    stage.origins[str(target)] = stage.origins.get(str(source), str(source))
    stage.delete(source)


def require_free(stage: Stage, path: Path, force: bool | None = None) -> None:
    """`force` is None for an operation that has no such field."""
    if stage.change.exists(path) and not force:
        advice = "Delete it first" if force is None else "Pass force to replace it"
        raise ToolError(
            f"{stage.name(path)} already exists. {advice}, or use another path.", "already_exists"
        )


def _duplicate(stage: Stage, source: Path, target: Path, force: bool | None = None) -> None:
    content = stage.change.read(source)
    if source == target:
        raise ToolError(f"Both paths lead to {stage.name(source)}. Give another for to.")
    require_free(stage, target, force)
    stage.write(target, content, mode=stage.change.mode(source))
