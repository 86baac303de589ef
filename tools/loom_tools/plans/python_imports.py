"""The edits that keep Python's imports working when a module or package moves.

They are worked out from syntax. ty offers none for a move to another folder, and cannot import
from a folder that is only staged.

`from . import old` and its uses take the new name, or `new as old` where that name is taken. Files
that do not parse are listed as left.
"""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from loom_tools.plans.python_modules import ModuleMove, module_of
from loom_tools.text.diff import Splice
from loom_tools.text.encoding import printable
from loom_tools.text.line_ends import end_near

_FROM = re.compile(r"from[\s\\]*(.*?)[\s\\]*\bimport\b", re.DOTALL)
_COMMA = re.compile(r"[ \t]*,[ \t]*")


class ImportEdits(NamedTuple):
    splices: dict[Path, list[Splice]]
    left: dict[Path, list[int]]
    """The offsets of what may still name the module."""
    unparsed: list[Path]


def import_edits(move: ModuleMove, texts: Mapping[Path, str]) -> ImportEdits:
    word, edits = move.old.name, ImportEdits({}, {}, [])
    is_hidden, in_a_string = _is_hidden(move, texts), re.compile(as_text(move))
    for path, text in texts.items():
        if word not in text and move.file_after(path) == path:
            continue
        if tree := _parse(text):
            importer = _Importer(move, path, text, tree, is_hidden=is_hidden)
            if splices := importer.splices():
                edits.splices[path] = splices
            edits.left[path] = [*importer.left, *importer.strings(in_a_string)]
        else:
            edits.unparsed.append(path)
            edits.left[path] = [match.start() for match in re.finditer(re.escape(word), text)]
    return edits


def as_text(move: ModuleMove) -> str:
    """A pattern for the old name as text: whole, or as `import_module` takes a relative one."""
    word = re.escape(move.old.name)
    if move.is_in_a_package:
        return rf"""(?:\b{re.escape(move.old.parent.name)}|["']\.*)\.{word}\b"""
    return rf"""(?<![\w./-]){word}(?=[.:]\w)|(?<=["'.]){word}(?=["'])"""


def _parse(text: str) -> ast.Module | None:
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(printable(text))
        except (SyntaxError, ValueError, RecursionError):
            return None


def _is_hidden(move: ModuleMove, texts: Mapping[Path, str]) -> bool:
    """Whether its package gives the module's name to something else, as `from .f import f` does."""
    word = move.old.name
    tree = _parse(texts.get(move.old.parent / "__init__.py", ""))
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.ImportFrom) and node.module:
            origin, names = node.module.rpartition(".")[2], [a.asname or a.name for a in node.names]
            if word in names and (node.level or origin != move.old.parent.name):
                return True
            own = texts.get(move.old.with_name(f"{word}.py"), "")
            if names == ["*"] and re.search(rf"^(def|class) {re.escape(word)}\b", own, re.M):
                return True
    return False


class _Importer:
    """One file that may import what moves, or that moves itself."""

    def __init__(
        self, move: ModuleMove, path: Path, text: str, tree: ast.Module, *, is_hidden: bool
    ) -> None:
        self.left: list[int] = []
        self._move, self._path, self._text = move, path, text
        self._is_hidden = is_hidden
        self._nodes = list(ast.walk(tree))
        self._starts = [0, *(end.end() for end in re.finditer(r"\r\n|\r|\n", text)), len(text)]
        self._splices: list[Splice] = []
        self._bound: dict[str, Path] = {}
        """The module that each imported name stands for."""
        self._respelled: dict[str, str] = {}
        """The new spelling of each dotted name that an import has changed."""

    def splices(self) -> list[Splice]:
        for node in self._nodes:
            if isinstance(node, ast.Import):
                for alias in node.names:
                    self._import(alias)
            elif isinstance(node, ast.ImportFrom):
                self._import_from(node)
        for node in self._nodes:
            if isinstance(node, ast.Name | ast.Attribute):
                self._use(node)
            elif isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign):
                self._exports(node)
        return sorted(self._splices)

    def strings(self, pattern: re.Pattern[str]) -> Iterator[int]:
        """Where a string that is one dotted name, as `mock.patch` takes, holds the pattern."""
        for node in self._nodes:
            if isinstance(node, ast.Constant) and re.fullmatch(r"[\w.:]+", str(node.value)):
                start, end = self._span(node)
                if pattern.search(self._text, start, end):
                    yield start

    def _import(self, alias: ast.alias) -> None:
        move, parts = self._move, alias.name.split(".")
        if not (root := move.root_for(self._path, parts[0])):
            if parts[-1] == move.old.name:
                self.left.append(self._span(alias)[0])
            return
        module = root.joinpath(*parts)
        self._bound[alias.asname or parts[0]] = module if alias.asname else root / parts[0]
        if move.after(module) == module or root.is_relative_to(move.old):
            return
        new, local = move.absolute_name(move.after(module), root), alias.asname
        if not local:
            old = ".".join(move.old.relative_to(root).parts)
            spelling = move.absolute_name(move.new, root)
            if parts[1:] or self._can_respell(old, spelling.partition(".")[0]):
                self._respelled[old] = spelling
            else:
                local = old
        self._replace(alias, f"{new} as {local}" if local else new)

    def _import_from(self, node: ast.ImportFrom) -> None:
        move, parts = self._move, node.module.split(".") if node.module else []
        parents = self._path.parents
        if node.level:
            anchor = parents[node.level - 1] if node.level <= len(parents) else None
        else:
            anchor = move.root_for(self._path, parts[0])
        if not anchor:
            if parts[-1:] == [move.old.name]:
                self.left.append(self._span(node)[0])
            return
        base = anchor.joinpath(*parts)
        importer = move.file_after(self._path)

        def spelled(module: Path) -> str:
            if node.level:
                return move.relative_name(module, importer, anchor)
            return move.absolute_name(module, move.after(anchor))

        start, end = self._span(node)
        clause = _FROM.match(self._text, start)
        assert clause
        self._bound |= {alias.asname or alias.name: base / alias.name for alias in node.names}
        is_own = module_of(self._path) == base and not node.module
        named = [a for a in node.names if base / a.name == move.old]
        if not named or (self._is_hidden and not is_own):
            new_anchor = importer.parents[: node.level][-1] if node.level else move.after(anchor)
            if new_anchor.joinpath(*parts) != move.after(base):
                self._splices.append(Splice(*clause.span(1), spelled(move.after(base))))
            return
        alias, package = named[0], spelled(move.new.parent)
        entry = self._entry(alias)
        if move.new.parent == base and importer.parent == self._path.parent:
            self._replace(alias, entry)
            return
        statement = f"from {package} import {entry}" if package else f"import {entry}"
        if len(node.names) == 1:
            self._splices.append(Splice(start, end, statement))
            return
        self._remove(alias, node.names)
        margin = self._text[self._starts[node.lineno - 1] : start]
        separator = "; " if margin.strip() else (end_near(self._text, start) or "\n") + margin
        self._splices.append(Splice(start, start, statement + separator))

    def _entry(self, alias: ast.alias) -> str:
        """How a `from` import now names the module. Its local name follows, where that is safe."""
        old, new = alias.name, self._move.new.name
        if alias.asname not in (None, old):
            return f"{new} as {alias.asname}"
        is_passed_on = self._path.stem == "__init__" and self._path.parent != self._move.old.parent
        if new != old and (is_passed_on or not self._can_respell(old, new)):
            return f"{new} as {old}"
        self._respelled[old] = new
        return f"{new} as {new}" if alias.asname else new

    def _can_respell(self, old: str, new: str) -> bool:
        """Whether only imports of the module bind the old name, and nothing has the new one."""
        others: Counter[str] = Counter()
        for node in self._nodes:
            match node:
                case ast.Name(id=name, ctx=context):
                    others[name] += name == new or not isinstance(context, ast.Load)
                case ast.alias(name=name, asname=local):
                    others[local or name.partition(".")[0]] += name != old
                case ast.Constant(value=str(text)) if "\n" not in text:  # a quoted annotation
                    others[old] += bool(re.search(rf"(?<![\w./]){re.escape(old)}\.[A-Z_]", text))
                case ast.arg(arg=name):
                    others[name] += 1
                case _ if isinstance(bound := getattr(node, "name", None), str):
                    others[bound] += 1
        return not others[old] and not others[new]

    def _use(self, node: ast.Name | ast.Attribute) -> None:
        move, parts = self._move, _chain(node)
        if not parts or parts[0] not in self._bound:
            return
        if new := self._respelled.get(".".join(parts)):
            self._replace(node, new)
        elif parts[1:] and self._bound[parts[0]].joinpath(*parts[1:]) == move.old:
            end = self._span(node)[1]
            if self._is_hidden:
                return
            if move.new.parent == move.old.parent:
                self._splices.append(Splice(end - len(parts[-1]), end, move.new.name))
            else:
                self.left.append(end)

    def _exports(self, node: ast.Assign | ast.AugAssign | ast.AnnAssign) -> None:
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        if _chain(target) != ["__all__"]:
            return
        move, respelled = self._move, dict(self._respelled)
        is_package = module_of(self._path) == move.old.parent == move.new.parent
        if is_package and not self._is_hidden and move.old.name not in self._bound:
            respelled[move.old.name] = move.new.name
        for entry in ast.walk(node):
            if isinstance(entry, ast.Constant) and (new := respelled.get(str(entry.value))):
                start, end = self._span(entry)
                self._splices.append(Splice(start + 1, end - 1, new))

    def _remove(self, alias: ast.alias, names: list[ast.alias]) -> None:
        start, end = self._span(alias)
        line_start, line_end = self._starts[alias.lineno - 1 : alias.lineno + 1]
        if comma := _COMMA.match(self._text, end):
            end = comma.end()
        elif alias is names[-1] and (
            names[-2].lineno == alias.lineno or self._text[:line_start].rstrip().endswith("\\")
        ):
            start = self._span(names[-2])[1]
        if not (self._text[line_start:start] + self._text[end:line_end]).strip():
            start, end = line_start, line_end
        self._splices.append(Splice(start, end, ""))

    def _replace(self, node: ast.expr | ast.alias, new: str) -> None:
        start, end = self._span(node)
        if self._text[start:end] != new:
            self._splices.append(Splice(start, end, new))

    def _span(self, node: ast.expr | ast.stmt | ast.alias) -> tuple[int, int]:
        assert node.end_lineno and node.end_col_offset is not None
        return (
            self._offset(node.lineno, node.col_offset),
            self._offset(node.end_lineno, node.end_col_offset),
        )

    def _offset(self, line: int, column: int) -> int:
        """`ast` counts columns in bytes of UTF-8."""
        start, end = self._starts[line - 1 : line + 1]
        return start + len(printable(self._text[start:end]).encode()[:column].decode())


def _chain(node: ast.expr) -> list[str]:
    """The parts of `a.b.c`. Any other expression has none."""
    if isinstance(node, ast.Attribute):
        return [*before, node.attr] if (before := _chain(node.value)) else []
    return [node.id] if isinstance(node, ast.Name) else []
