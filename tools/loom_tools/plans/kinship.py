"""Which files can name each other's definitions, and so may change in one rename."""

import os

PYTHON = (".py", ".pyi")
SCRIPTS = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")
COMPONENTS = (".vue", ".svelte")
"""They hold scripts, but the scripts' language server does not read them."""
_C = (".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx")


def kin_of(path: str | os.PathLike[str]) -> tuple[str, ...]:
    """The extensions of such files."""
    extension = os.path.splitext(path)[1]
    families = PYTHON, SCRIPTS + COMPONENTS, _C
    return next((family for family in families if extension in family), (extension,))


def is_kin(path: str | os.PathLike[str], kin: tuple[str, ...]) -> bool:
    return os.path.splitext(path)[1] in kin
