"""The `file.*` operations."""

from pathlib import Path

from loom_tools import ToolError
from loom_tools.plans.fields import Fields
from loom_tools.plans.stage import Stage
from loom_tools.text.encoding import Encoding
from loom_tools.text.line_ends import conform, end_near


def create(stage: Stage, op: Fields) -> None:
    path, content = stage.path(op["path"]), op.get("content", "")
    require_free(stage, path, op.get("force", False))
    old = stage.change.read(path) if stage.change.exists(path) else b""
    encoding = Encoding.of(old)
    if not old or encoding.is_binary(old):
        stage.write(path, content.encode())
    else:
        content = content.removeprefix("\ufeff") if encoding.bom else content
        stage.write_text(path, conform(content, stage.text(path)))


def append(stage: Stage, op: Fields) -> None:
    path, text = _to_extend(stage, op)
    stage.write_text(path, text + conform(op["content"], "", end_near(text, len(text))))


def prepend(stage: Stage, op: Fields) -> None:
    path, text = _to_extend(stage, op)
    stage.write_text(path, conform(op["content"], "", end_near(text, 0)) + text)


def delete(stage: Stage, op: Fields) -> None:
    path = stage.unlinked(op["path"])
    if stage.change.exists(path) or not op.get("force"):
        stage.delete(path)


def rename(stage: Stage, op: Fields) -> None:
    source, target = ends(op)
    move(stage, stage.unlinked(source), stage.path(target), force=op.get("force", False))


def copy(stage: Stage, op: Fields) -> None:
    source, target = map(stage.path, ends(op))
    _duplicate(stage, source, target, op.get("force", False))


def ends(op: Fields) -> tuple[str, str]:
    return op.get("from") or op["path"], op["to"]


def move(stage: Stage, source: Path, target: Path, *, force: bool | None = None) -> None:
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


def _duplicate(stage: Stage, source: Path, target: Path, force: bool | None) -> None:
    content = stage.change.read(source)
    if source == target:
        raise ToolError(f"Both paths lead to {stage.name(source)}. Give another for to.")
    require_free(stage, target, force)
    stage.write(target, content, mode=stage.change.mode(source))


def _to_extend(stage: Stage, op: Fields) -> tuple[Path, str]:
    path = stage.path(op["path"])
    return path, "" if op.get("force") and not stage.change.exists(path) else stage.text(path)
