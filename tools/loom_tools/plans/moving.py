"""`file.rename`, with the imports that `update_imports` asks it to keep working.

Loom updates Python's imports itself, and asks the server for other languages. In a folder of
several languages, the result names each one whose imports were not updated.
"""

import os
import re
from pathlib import Path

from loom_tools import ToolError
from loom_tools.lsp import Failed
from loom_tools.lsp.edits import edits_by_file, splices_of
from loom_tools.lsp.positions import Lines, about_file, to_uri
from loom_tools.plans import whole_files
from loom_tools.plans.fields import Fields
from loom_tools.plans.kinship import COMPONENTS, PYTHON, is_kin, kin_of
from loom_tools.plans.python_imports import as_text, import_edits
from loom_tools.plans.python_modules import ModuleMove, moved
from loom_tools.plans.rename_leftovers import leave, leave_in_settings
from loom_tools.plans.stage import Stage
from loom_tools.plans.staged_sources import StagedSources
from loom_tools.syntax.source import language_of
from loom_tools.text.diff import Splice, apply
from loom_tools.text.wording import counted
from loom_tools.workspace.changeset.record import is_file

_INSTEAD = "Leave out update_imports, and mend the imports with replace."
_RELATIVE_PATH = re.compile(r"""["'`](\.\.?(?:/[^"'`\s?]*)?)["'`?]""")
_MOST_OPENED = 50

Edits = dict[Path, list[Splice]]


def rename(stage: Stage, op: Fields) -> None:
    if not op.get("update_imports"):
        whole_files.transfer(stage, op)
        return
    source, target = map(stage.path, whole_files.ends(op))
    members = {source: stage.change.version(source)} | stage.inside(source)
    if not any(members.values()):
        stage.change.read(source)  # It says that there is no such file.
    files = [path for path, version in members.items() if is_file(version)]
    code = [path for path in files if language_of(path.name) or path == source]
    languages = {kin_of(path): StagedSources(stage, path, _INSTEAD) for path in code}
    edits: Edits = {}
    refusals = []
    for sources in list(languages.values()):
        edits_for = _python_edits if sources.kin == PYTHON else _server_edits
        try:
            edits |= edits_for(sources, source, target)
        except ToolError as error:
            if error.kind != "unavailable":
                raise
            refusals.append((languages.pop(sources.kin).path.suffix, error))
    if not languages:
        nothing = ToolError(f"{stage.name(source)} holds no source file. {_INSTEAD}")
        raise refusals[0][1] if refusals else nothing
    for extension, refusal in refusals:
        why = refusal.message.removesuffix(_INSTEAD).strip()
        stage.renames.warn(f"imports of and in the {extension} files were NOT updated: {why}")

    for path, splices in edits.items():
        stage.write_text(path, apply(stage.text(path), splices))
    whole_files.transfer(stage, op)
    for kin, sources in languages.items():
        if kin != PYTHON:
            _leave_broken_paths(sources, source, target)
        stage.renames.kins.add(kin)
    old = stage.name(source)
    leave_in_settings(stage, rf"(?<![\w-]){re.escape(old)}(?![\w-])", source.name)
    stage.renames.words |= {source.stem, target.stem}
    stage.renames.warn(f"updated imports for {old} in {counted(len(edits), 'file')}")


def _python_edits(sources: StagedSources, source: Path, target: Path) -> Edits:
    stage, texts = sources.stage, sources.texts
    if source in texts and not is_kin(target, PYTHON):
        raise ToolError(f"Python cannot import {target.name}. Leave out update_imports.")
    if source.suffix == ".pyi" and source.with_suffix(".py") in texts:
        return {}  # Imports follow the module, and not its stub.
    if source.suffix == ".py" and source.with_suffix(".pyi") in texts:
        stage.renames.warn(f"{stage.name(source)}i did not move with its module")
    move = ModuleMove(stage.ctx.workspace.root, texts, source, target)
    edits = import_edits(move, texts)
    for path in edits.unparsed:
        stage.renames.warn(f"{stage.name(path)} does not parse, so its imports were NOT updated")
    for path, offsets in edits.left.items():
        leave(stage, path, texts[path], offsets, move.old.name)
    leave_in_settings(stage, as_text(move), move.old.name)
    stage.renames.python_moves.append((source, target))
    return edits.splices


def _server_edits(sources: StagedSources, source: Path, target: Path) -> Edits:
    stage = sources.stage
    if is_kin(sources.path, COMPONENTS):
        served = (path for path in sources.texts if not is_kin(path, COMPONENTS))
        sources.path = next((p for p in served if p.is_relative_to(source)), sources.path)
    answers = sources.ask([])
    if not answers.capabilities.get("workspace", {}).get("fileOperations", {}).get("willRename"):
        raise ToolError(f"{answers.server} cannot update imports. {_INSTEAD}", "unavailable")
    # A server loads a workspace's package only when one of its files is opened.
    word = source.parent.name if source.stem == "index" else source.stem
    naming = {path.parent: path for path, text in sources.texts.items() if word in text}
    opened = [sources.path, *sorted(naming.values(), key=lambda path: len(path.parts))]
    outlines = [about_file("documentSymbol", path) for path in opened[:_MOST_OPENED]]
    move = {"files": [{"oldUri": to_uri(source), "newUri": to_uri(target)}]}
    *_, result = sources.ask([*outlines, ("workspace/willRenameFiles", move)]).results
    if isinstance(result, Failed):
        raise ToolError(f"{answers.server} failed: {result.reason} {_INSTEAD}", "unavailable")
    edits = {}
    for path, found in edits_by_file(result).items():
        if path in sources.texts:
            edits[path] = splices_of(Lines(sources.texts[path]), found)
        elif path not in stage.removed and path.suffix != ".json":  # Settings are listed as left.
            stage.renames.warn(
                f"{path.name} imports {stage.name(source)}, but was not changed: "
                "it is ignored, protected or outside the project"
            )
    return edits


def _leave_broken_paths(sources: StagedSources, source: Path, target: Path) -> None:
    """Record each quoted relative path that led to something, and now leads elsewhere."""
    stage, root = sources.stage, sources.stage.ctx.workspace.root
    before = {*(root / name for name in stage.touched.names), *sources.texts}
    after = {moved(path, source, target) for path in before}
    existed, exists = (
        {form for path in paths for form in (path, path.with_suffix(""), path.parent)}
        for paths in (before, after)
    )

    def leads_into(known: set[Path], file: Path, typed: str) -> bool:
        end = Path(os.path.normpath(file.parent / typed))
        return end in known or (is_kin(end, sources.kin) and end.with_suffix("") in known)

    for old in sources.texts:
        path = moved(old, source, target)
        text = stage.text(path)
        for match in _RELATIVE_PATH.finditer(text):
            if leads_into(existed, old, match[1]) and not leads_into(exists, path, match[1]):
                leave(stage, path, text, [match.start()], match[1])
