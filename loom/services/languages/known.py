"""The language servers that Loom knows, and those that the settings add.

The name of an added language is also its ID in the protocol. An entry that gives a known language
another `command` keeps only its extensions and roots. A project's entry that only switches a server
off needs no trust.
"""

import os
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from loom.project.settings.model import Settings


@dataclass(frozen=True)
class Language:
    name: str
    command: str
    extensions: tuple[str, ...]
    args: tuple[str, ...] = ()
    roots: tuple[str, ...] = ()
    """Files that mark a root. The outermost in the project wins."""
    configuration: tuple[str, ...] = ()
    """Globs for the names of other files whose changes the server must hear of."""
    env: dict[str, str] = field(default_factory=dict)
    """In a value, `{cache}` stands for the one folder that the server may write to."""
    options: dict[str, Any] = field(default_factory=dict)
    """The `initializationOptions`."""
    settings: dict[str, Any] = field(default_factory=dict)
    """What `workspace/configuration` is answered from."""
    runs_project_code: bool = False
    max_memory: int = 4 << 30
    install: str = ""
    complete: Literal["at once", "idle", "indexed", "quiescent"] = "at once"
    """When an answer is whole: at once, while no progress is reported, once some has been and
    has ended, or when the server's status says so."""
    reads_changes: bool = True
    """Whether it reads a file that it is told has changed, before it answers the next request."""

    @property
    def server(self) -> str:
        return os.path.basename(self.command)


KNOWN = (
    Language(
        "python",
        "ty",
        (".py", ".pyi"),
        args=("server",),
        roots=("ty.toml", "pyproject.toml", "setup.py", "setup.cfg"),
        options={"diagnosticMode": "workspace"},
        settings={"ty": {"diagnosticMode": "workspace"}},
        install="pip install ty",
    ),
    Language(
        "typescript",
        "tsc",
        (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"),
        args=("--lsp", "--stdio"),
        roots=("tsconfig.json", "jsconfig.json", "package.json"),
        configuration=("*.json",),
        settings={"js/ts": {"tsserver": {"automaticTypeAcquisition": {"enabled": False}}}},
        install="npm install -g typescript@7",
    ),
    Language(
        "go",
        "gopls",
        (".go",),
        roots=("go.work", "go.mod"),
        configuration=("go.sum",),
        env={"GOTOOLCHAIN": "local", "GOPROXY": "off", "GOCACHE": "{cache}/go-build"},
        options={"pullDiagnostics": True},
        install="go install golang.org/x/tools/gopls@latest",
    ),
    Language(
        "rust",
        "rust-analyzer",
        (".rs",),
        roots=("Cargo.toml",),
        configuration=("Cargo.lock",),
        env={
            "CARGO_NET_OFFLINE": "true",
            "RUSTUP_AUTO_INSTALL": "0",
            "CARGO_TARGET_DIR": "{cache}/target",
        },
        options={"checkOnSave": False},
        settings={"rust-analyzer": {"checkOnSave": False}},
        runs_project_code=True,
        install="rustup component add rust-analyzer rust-src",
        complete="quiescent",
        reads_changes=False,
    ),
    Language(
        "c",
        "clangd",
        (".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"),
        args=(
            "--log=error",
            "--limit-references=0",
            "--limit-results=0",
            "--rename-file-limit=0",
            "--use-dirty-headers",
        ),
        roots=("compile_commands.json", "compile_flags.txt", "CMakeLists.txt", "meson.build"),
        install="pipx install clangd",
        complete="indexed",
        reads_changes=False,
    ),
)

_LANGUAGE_IDS = {
    ".tsx": "typescriptreact",
    ".jsx": "javascriptreact",
    **dict.fromkeys((".js", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"), "cpp"),
}


def languages(settings: Settings) -> list[Language]:
    """Those in force, the settings' own first."""
    known = {language.name: language for language in KNOWN}
    configured = []
    for entry in {entry.name: entry for entry in settings.languages}.values():
        language = known.pop(entry.name, None) or Language(entry.name, "", ())
        if entry.command:  # Nothing is known of another program.
            language = Language(
                entry.name,
                entry.command,
                language.extensions,
                roots=language.roots,
                configuration=language.configuration,
                runs_project_code=True,
                complete="idle",
                reads_changes=False,
            )
        given = entry.model_dump(exclude_none=True, exclude={"enabled"})
        for key, value in given.items():
            if isinstance(value, list):
                given[key] = tuple(value)
            elif isinstance(value, dict):
                given[key] = getattr(language, key) | value
        language = replace(language, **given)
        if entry.enabled and language.command and language.extensions:
            configured.append(language)
    return [*configured, *known.values()]


def incomplete_entries(settings: Settings) -> list[str]:
    """A warning for each entry that is left out because it says too little."""
    in_force = {language.name for language in languages(settings)}
    names = ", ".join(language.name for language in KNOWN)
    return [
        f"[[languages]] {entry.name} is ignored: it needs a command and extensions. "
        f"Only these have their own: {names}."
        for entry in {entry.name: entry for entry in settings.languages}.values()
        if entry.enabled and entry.name not in in_force
    ]


def language_of(path: str, settings: Settings) -> Language | None:
    return next((each for each in languages(settings) if path.endswith(each.extensions)), None)


def language_ids(language: Language) -> dict[str, str]:
    """The protocol's name for the language of each extension."""
    return {each: _LANGUAGE_IDS.get(each, language.name) for each in language.extensions}
