"""Loading a `Document` in the format that its file's name implies."""

import os
from functools import lru_cache

from loom_tools import ToolError
from loom_tools.documents.format import SIZE_LIMIT, Document

ENDINGS = {
    "JSON": (
        *(".json", ".jsonc", ".ipynb", ".geojson", ".webmanifest", ".code-workspace"),
        *(".eslintrc", ".swcrc", "/composer.lock", "/pipfile.lock", "/flake.lock", "/bun.lock"),
        *("/deno.lock", ".code-snippets", ".jsonld", ".har", ".jshintrc"),
    ),
    "JSON5": (".json5", ".babelrc"),
    "JSON Lines": (".jsonl", ".ndjson"),
    "Front matter": (".md", ".markdown", ".mdx", ".mdc", ".qmd", ".rmd"),
    "YAML": (".yaml", ".yml", ".cff", ".clang-format", ".clang-tidy", ".yamllint", ".condarc"),
    "TOML": (".toml", "/pipfile", "/cargo.lock", "/poetry.lock", "/uv.lock", "/pdm.lock"),
}


def format_of(name: str) -> str:
    """JSON, JSON5, JSON Lines, YAML, TOML or Front matter."""
    stem, last = os.path.splitext(f"/{name.lower()}")
    telling = stem if last in (".example", ".sample", ".dist") else stem + last
    for title, endings in ENDINGS.items():
        if telling.endswith(endings):
            return title
    raise ToolError(
        f"{name} is not named as JSON, YAML or TOML (.json, .jsonc, .json5, .jsonl, .yaml, .yml, "
        ".toml), or as Markdown (.md).",
        advice="Use file_read and file_edit.",
    )


def is_document(name: str) -> bool:
    try:
        return bool(format_of(name))
    except ToolError:
        return False


def require_size(size: int, subject: str) -> None:
    if size > SIZE_LIMIT:
        raise ToolError(
            f"{subject} is past the limit of {SIZE_LIMIT >> 20} MiB for a structured document.",
            "too_large",
            advice="Use content_search, file_read and file_edit.",
        )


@lru_cache(maxsize=1)
def load(text: str, name: str, title: str | None = None) -> Document:
    """The last parse is kept: one operation's check is the next one's starting point."""
    title = title or format_of(name)
    require_size(len(text.encode(errors="replace")), name)
    if title == "JSON":
        from loom_tools.documents.json.document import JsonDocument

        return JsonDocument(text, name)
    if title == "JSON5":
        from loom_tools.documents.json.json5 import Json5Document

        return Json5Document(text, name)
    if title == "JSON Lines":
        from loom_tools.documents.json.lines import JsonLinesDocument

        return JsonLinesDocument(text, name)
    if title == "Front matter":
        from loom_tools.documents.front_matter import FrontMatterDocument

        return FrontMatterDocument(text, name)
    if title == "TOML":
        from loom_tools.documents.toml.document import TomlDocument

        return TomlDocument(text, name)
    from loom_tools.documents.yaml import YamlDocument

    return YamlDocument(text, name)
