"""The errors that a server does not look for, so that its silence is not taken for a clean file."""

from collections.abc import Iterable

BROKEN = "("
"""A text with which to find the Python files that ty's settings exclude. It says the same of those
as of clean ones, but only a file that it checks gets an error when it is shown as this."""

_BY_SERVER = {
    "tsc": (
        (".js", ".jsx", ".mjs", ".cjs"),
        "tsc checks the types in JavaScript only with checkJs or @ts-check",
    ),
    "rust-analyzer": ((".rs",), "rust-analyzer finds only some of what cargo check does"),
}


def blind_spot(server: str, files: Iterable[str]) -> str:
    """What this server does not look for in these files. It is empty if nothing is known."""
    suffixes, said = _BY_SERVER.get(server, ((), ""))
    return said if any(file.endswith(suffixes) for file in files) else ""
