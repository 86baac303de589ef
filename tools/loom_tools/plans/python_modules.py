"""The names of a project's Python modules, before and after one file or folder moves.

A module is held as its path without `.py`, and a package as its folder.
"""

import keyword
import sys
from collections.abc import Collection
from pathlib import Path

from loom_tools import ToolError

_SOURCE_FOLDERS = ("src", "lib")
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")


def module_of(file: Path) -> Path:
    return file.parent if file.stem == "__init__" else file.with_suffix("")


def moved(path: Path, source: Path, target: Path) -> Path:
    return target / path.relative_to(source) if path.is_relative_to(source) else path


class ModuleMove:
    def __init__(self, top: Path, files: Collection[Path], source: Path, target: Path) -> None:
        self.is_folder = source not in files
        self.old = source if self.is_folder else module_of(source)
        self.new = target if self.is_folder else module_of(target)
        self._top = top
        self._source, self._target = source, target
        self._modules = set(map(module_of, files))
        self._packages = {file.parent for file in files if file.stem == "__init__"}
        self._new_packages = {
            new.parent for file in files if (new := self.file_after(file)).stem == "__init__"
        }
        self.is_in_a_package = self.old.parent in self._packages
        self._folders = {folder for file in files for folder in file.parents}

    def file_after(self, file: Path) -> Path:
        return moved(file, self._source, self._target)

    def after(self, module: Path) -> Path:
        if module == self.old or (self.is_folder and module.is_relative_to(self.old)):
            return self.new / module.relative_to(self.old)
        return module

    def root_for(self, importer: Path, first: str) -> Path | None:
        """The folder in which an absolute import that begins with `first` is found."""
        own = [folder for folder in importer.parents if folder.is_relative_to(self._top)]
        shared = [
            folder
            for folder in self.old.parents
            if folder.is_relative_to(self._top)
            and (folder / first in self._packages or self._is_source_root(folder))
        ]
        if first in sys.stdlib_module_names:
            own, shared = own[:1], []
        for folder in [*own, *shared]:
            module = folder / first
            if folder not in self._packages and module in self._modules:
                return folder
        spaces = (f for f in [*own, *shared] if f not in self._packages)
        return next((folder for folder in spaces if folder / first in self._folders), None)

    def absolute_name(self, module: Path, root: Path | None = None) -> str:
        """The name of a module after the move. `root` is where its old name began."""
        if root is None:
            above = [module, *module.parents]
            outermost = [folder for folder in above if folder in self._new_packages][-1:]
            root = outermost[0].parent if outermost else self._top
        if not module.is_relative_to(root):
            root = self._top
        for folder in module.parents:
            is_new = folder.is_relative_to(root) and not self.old.is_relative_to(folder)
            if is_new and folder not in self._new_packages and self._is_source_root(folder):
                root = folder
                break
        return _dotted(module.relative_to(root).parts)

    def relative_name(self, module: Path, importer: Path, anchor: Path) -> str:
        """Its name from a file's new place. `anchor` is where the old name's dots led."""
        for level, folder in enumerate(importer.parents, 1):
            if module.is_relative_to(folder):
                if folder in self._new_packages or folder == self.after(anchor):
                    return "." * level + _dotted(module.relative_to(folder).parts)
                break
        return self.absolute_name(module)

    def _is_source_root(self, folder: Path) -> bool:
        if folder == self._top or folder.name in _SOURCE_FOLDERS:
            return True
        return any((folder / name).is_file() for name in _PROJECT_FILES)


def _dotted(parts: tuple[str, ...]) -> str:
    for part in parts:
        if not part.isidentifier() or keyword.iskeyword(part):
            raise ToolError(f"Python cannot import a module through {part!r}. Give another path.")
    return ".".join(parts)
