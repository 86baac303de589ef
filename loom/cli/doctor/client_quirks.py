"""What keeps single clients from starting Loom, or from showing all of its tools."""

import os
from collections.abc import Iterator
from pathlib import Path

from loom.cli.doctor.findings import Finding, warning
from loom.cli.install.client_file import ClientFile
from loom.cli.install.clients import Client
from loom.cli.install.config import Fields, LoomEntry
from loom.cli.install.entry import ONE_FOLDER_ONLY, needs_one_folder
from loom.errors import SettingsError


def check(
    client: Client, entry: LoomEntry, fields: Fields, root: Path | None, scope: str, again: str
) -> Iterator[Finding]:
    lacking = [key for key in entry.defaults(client) if key not in fields]
    lacking += [name for name in client.default_env if name not in entry.env]
    if lacking:
        yield warning(f"It lacks {', '.join(lacking)}, so tools may go missing. Run `{again}`.")
    if needs_one_folder(client, entry, scope):
        yield warning(ONE_FOLDER_ONLY)
    try:
        if client.name == "gemini" and root and not _gemini_trusts(client, root):
            yield warning("Gemini CLI starts no server here until you run it and trust the folder.")
    except SettingsError as error:
        yield warning(str(error))


def _gemini_trusts(client: Client, root: Path) -> bool:
    """Gemini CLI's own rule: of the folders that hold this one, the longest path decides."""
    if (forced := os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")) in ("true", "false"):
        return forced == "true"
    settings = client.file("user", root)
    if ClientFile(settings).value("security", "folderTrust", "enabled") is False:
        return True
    named = os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
    rules = ClientFile(Path(named) if named else settings.with_name("trustedFolders.json")).data()
    for path in sorted(rules if isinstance(rules, dict) else (), key=len, reverse=True):
        folder = os.path.dirname(path) if rules[path] == "TRUST_PARENT" else path
        if root.is_relative_to(os.path.realpath(folder)):
            return rules[path] in ("TRUST_FOLDER", "TRUST_PARENT")
    return False
