"""Getting the user's variables past a client that withholds some from its servers.

Codex passes a short list, which `env_vars` extends. Gemini CLI drops what looks like a secret (in
GitHub Actions, nearly everything), but fills in `$NAME` under `env`. Claude Desktop passes a short
list, and has no way to name more.
"""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from loom.cli.install.clients import Client
from loom.cli.install.config import ROOT_VARIABLE, LoomEntry
from loom.errors import SettingsError
from loom.project.settings.load import load
from loom.project.settings.model import Settings

SHARED_WITH_HOOKS = (
    "LOOM_READ_ONLY",
    "LOOM_DIAGNOSTICS",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
    "XDG_RUNTIME_DIR",
)
"""The switches and the folders on which every Loom of one user must agree. None is a secret."""

# An empty value of any of these means the same as none, and Gemini CLI gives an unset one as empty.
_MAY_BE_EMPTY = (
    *SHARED_WITH_HOOKS,
    "LOOM_MCP_SURFACE",
    "LOOM_MODEL",
    "ANTHROPIC_API_KEY",
    "OPENAI_API_KEY",
    "SSH_AUTH_SOCK",
)
_OTHERS = (
    ROOT_VARIABLE,
    "LOOM_MCP_LOG",
    "XDG_DATA_HOME",
    "ANTHROPIC_BASE_URL",
    "OPENAI_BASE_URL",
    "OTEL_EXPORTER_OTLP_ENDPOINT",
    "OTEL_EXPORTER_OTLP_HEADERS",
    "OTEL_EXPORTER_OTLP_PROTOCOL",
    "OTEL_METRICS_EXPORTER",
    "OTEL_TRACES_EXPORTER",
    "OTEL_SDK_DISABLED",
)
_SHORT_LIST = ("HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER")
_CODEX_LIST = (*_SHORT_LIST, "LANG", "LC_ALL", "TMPDIR", "TZ")
_GEMINI_DROPS = re.compile(r"(?i)token|secret|passw|key|auth|cred|private|cert|database_url|db_uri")
_GEMINI_DROPS_VALUE = re.compile(r"://[^:\s]+:[^@\s]+@|-----BEGIN|gh[pousr]_|github_pat_|eyJ|xox")
_REFERENCE = re.compile(r"\$?\{env:(\w+)\}|\$\{(\w+)(?::-([^}]*))?\}")


def wanted(root: Path | None) -> list[str]:
    """The variables that Loom reads: the usual ones, and those that this user has set or named."""
    names = [*_MAY_BE_EMPTY, *_OTHERS, *sorted(n for n in os.environ if n.startswith("OTEL_"))]
    with suppress(SettingsError):  # Broken settings are no reason to refuse an entry.
        names += named_by_upstreams(load(root).settings)
    return list(dict.fromkeys(names))


def named_by_upstreams(settings: Settings) -> list[str]:
    text = json.dumps([server.model_dump() for server in settings.mcp.servers if server.enabled])
    return re.findall(r"\$\{([A-Za-z_]\w*)", text)


def passing_on(client: Client, entry: LoomEntry, root: Path | None) -> LoomEntry:
    """The entry, asking the client for what Loom reads. What the user wrote there stays."""
    added = dict(client.default_env)
    if client.passes == "listed":
        held = [*_listed_names(entry), *_CODEX_LIST]
        more = [name for name in wanted(root) if name not in held]
        entry = entry._replace(listed=(*entry.listed, *more))
    elif client.passes == "no secrets":
        names = [name for name in wanted(root) if name in _MAY_BE_EMPTY or _gemini_drops(name)]
        added |= {name: f"${name}" for name in names}
    elif client.passes == "few":
        added |= {name: os.environ[name] for name in SHARED_WITH_HOOKS if os.environ.get(name)}
    return entry._replace(env=entry.env | {k: v for k, v in added.items() if k not in entry.env})


def given_to_server(client: Client, entry: LoomEntry) -> dict[str, str]:
    """The variables that the server would get, if the client were started from here."""
    kept = {
        "all": list(os.environ),
        "listed": [*_CODEX_LIST, *_listed_names(entry)],
        "no secrets": [name for name in os.environ if not _gemini_drops(name)],
        "few": list(_SHORT_LIST),
    }[client.passes]
    inherited = {name: os.environ[name] for name in kept if name in os.environ}
    return inherited | {name: _filled(client, str(text)) for name, text in entry.env.items()}


def fixed_for_hooks(entry: LoomEntry) -> dict[str, str]:
    """What the entry sets outright, and so a hook must set too."""
    values = {name: str(entry.env.get(name) or "") for name in SHARED_WITH_HOOKS}
    return {name: text for name, text in values.items() if text and not re.search(r"[${]", text)}


def _listed_names(entry: LoomEntry) -> list[str]:
    return [str(each.get("name") if isinstance(each, dict) else each) for each in entry.listed]


def _gemini_drops(name: str) -> bool:
    return bool(_GEMINI_DROPS.search(name) or _GEMINI_DROPS_VALUE.search(os.environ.get(name, "")))


def _filled(client: Client, text: str) -> str:
    if client.passes in ("listed", "few"):
        return text
    if client.passes == "no secrets":
        text = re.sub(r"\$(\w+)", r"${\1}", text)
    return _REFERENCE.sub(
        lambda found: os.environ.get(found[1] or found[2]) or found[3] or "", text
    )
