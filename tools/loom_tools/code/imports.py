"""Whether an import names a file, judged by spelling: no build settings are read."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from loom_tools.syntax.grammar import kinds
from loom_tools.syntax.source import Language, Source, language_of
from loom_tools.syntax.tree import Node, select

_QUOTED = re.compile(r"""["'`]([^"'`\n]+)["'`]|#\s*include\s*<(.+?)>""")
_FROM = re.compile(r"from\s*([\w.\s]+?)\s*\bimport\b(.*)", re.DOTALL)
_NOISE = re.compile(r"^(?:pub\s*(?:\(.*?\))?\s*)?(?:import|use|mod)\b|\bas\s+\w+|[()\\;]")


class Module:
    """A file, as others would import it."""

    def __init__(self, real: Path, language: Language) -> None:
        self._language = language
        self._file = real.with_suffix("")
        by_folder = {real.stem, "*"} & set(language.folder_modules)
        self._path = real.parent if by_folder else self._file
        self.word = self._path.name
        """What an importer's text must hold, unless it lies in `folder`."""
        self.folder = real.parent if by_folder else None
        """Where the module can be imported as `.` or `..`."""

    def imports_in(self, source: Source, importer: Path) -> Iterator[Node]:
        if not (rule := source.language.imports):
            return
        for node in select(source.root, rule):
            text = source.text_of(node)
            for comment in select(node, kinds(*source.language.comments)):
                text = text.replace(source.text_of(comment), " ", 1)
            if quoted := re.search(source.language.import_path or _QUOTED, text):
                path = quoted[1] or quoted[2]
                if not path.endswith(source.language.suffixes):
                    path = path.replace(source.language.import_separator, "/")
                named = self._is_path(path, importer.parent)
            else:
                named = any(self._is_dotted(one, importer.parent) for one in _dotted(text))
            if named:
                yield node

    def _is_path(self, spelled: str, folder: Path) -> bool:
        """A source file also answers to its header, and `a.ts` to `a.js`."""
        if language_of(spelled):
            spelled = spelled.rpartition(".")[0]
        if Path(os.path.normpath(folder / spelled)) in (self._path, self._file):
            return True
        if spelled.startswith("."):
            return False
        parts = tuple(part for part in spelled.split("/") if part not in ("@", "~", "$lib", ""))
        if "*" in self._language.folder_modules:  # It starts with the module's own address.
            return self._path.parts[-1:] == parts[-1:] and len(parts) > 1
        return bool(parts) and parts in (
            self._path.parts[-len(parts) :],
            self._file.parts[-len(parts) :],
        )

    def _is_dotted(self, spelled: str, folder: Path) -> bool:
        if dots := len(spelled) - len(spelled.lstrip(".")):
            whole = os.path.normpath(folder.joinpath(*[".."] * (dots - 1), *spelled.split(".")))
            return Path(whole).is_relative_to(self._path)
        root = self._language.import_root
        for form in {spelled, re.sub(f"^(?:{root})", "", spelled)}:
            parts = tuple(form.split("."))
            for count in range(1, min(len(parts), len(self._path.parts) - 1) + 1):
                if self._path.parts[-count:] == parts[:count]:
                    # `import json` does not mean the json.py inside some package.
                    top = self._path.parents[count - 1]
                    if top == folder or not (top / "__init__.py").exists():
                        return True
        return False


def _dotted(statement: str) -> Iterator[str]:
    """Each full name in `from a import b, c`, `import a.b` or `use a::{b, c::d}`."""
    if found := _FROM.match(statement):
        module = "".join(found[1].split())
        statement = f"{module}{'.' if not module.endswith('.') else ''}{{{found[2]}}}"
    text = "".join(_NOISE.sub(" ", statement).split()).replace("::", ".")
    prefixes = [""]
    for name, mark in re.findall(r"([^{},]*)([{},]|$)", text):
        if mark == "{":
            prefixes.append(prefixes[-1] + name)
            continue
        if name:
            yield prefixes[-1] + name
        if mark == "}" and prefixes[1:]:
            prefixes.pop()
