"""Other people's clients against Loom. scripts/real-clients installs them and runs this."""

import json
import re
import zipfile
from pathlib import Path

import pytest

from loom.app.builtin import FULL
from support.command import LOOM
from support.editors import Terminal, program
from support.repos import write

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture
def run(home, repo):
    return Terminal(home, repo).run


def test_the_inspectors_strict_listing_is_clean(run):
    inspector = program("mcp-inspector")
    done = run(inspector, "--cli", LOOM, "mcp", "--method", "tools/list", "--strict")
    assert len(json.loads(done.stdout)["tools"]) == len(FULL)
    assert done.stderr == ""


@pytest.mark.parametrize("scope", ["user", "project"])
@pytest.mark.parametrize(("client", "command"), [("opencode",) * 2, ("claude-code", "claude")])
def test_a_client_connects_after_install_and_forgets_after_remove(
    run, home, repo, client, command, scope
):
    if scope == "project":
        (home / "bin/loom").symlink_to(LOOM)
    if client == "claude-code":
        # What a user's yes leaves behind: to the folder, and to a server that the project names.
        trusted = {"projects": {str(repo): {"hasTrustDialogAccepted": True}}}
        write(home, {".claude.json": json.dumps(trusted)})
        write(repo, {".claude/settings.local.json": '{"enabledMcpjsonServers": ["loom"]}'})

    def listing():
        done = run(program(command), "mcp", "list")
        return re.sub(r"\x1b\[[\d;]*m", "", done.stdout + done.stderr)

    run(LOOM, "install", client, "--scope", scope)
    assert re.search(r"\bloom(: .* - \S Connected| connected)", listing())
    run(LOOM, "install", client, "--scope", scope, "--remove")
    assert "No MCP servers configured" in listing()


def test_the_desktop_bundle_validates_and_packs(run, tmp_path):
    folder, bundle = tmp_path / "bundle", tmp_path / "loom.mcpb"
    run(CHECKOUT / "packaging/stage", folder)
    assert "passes" in run(program("mcpb"), "validate", folder / "manifest.json").stdout
    run(program("mcpb"), "pack", folder, bundle)
    with zipfile.ZipFile(bundle) as packed:
        names = set(packed.namelist())
    sources = {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}
    assert sources - names == set()
