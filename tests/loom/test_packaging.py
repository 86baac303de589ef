import json
import re
import tomllib
from pathlib import Path

from loom import __version__

TOP = Path(__file__).parents[2]
PROJECT = tomllib.loads((TOP / "pyproject.toml").read_text())["project"]
SERVER = json.loads((TOP / "server.json").read_text())
MANIFEST = json.loads((TOP / "packaging/manifest.json").read_text())


def test_both_descriptions_follow_the_package():
    [package] = SERVER["packages"]
    assert {SERVER["version"], package["version"], MANIFEST["version"]} == {__version__}
    assert package["identifier"] == MANIFEST["name"] == PROJECT["name"]
    assert SERVER["description"] == MANIFEST["description"] == PROJECT["description"]
    assert (TOP / MANIFEST["server"]["entry_point"]).is_file()


def test_the_bundle_asks_for_no_python_of_the_system_as_uv_brings_one():
    assert MANIFEST["server"]["type"] == "uv" and "runtimes" not in MANIFEST["compatibility"]


def test_the_registry_entry_is_within_the_registrys_limits():
    assert re.fullmatch(r"[a-zA-Z0-9.-]+/[a-zA-Z0-9._-]+", SERVER["name"])
    assert 0 < len(SERVER["description"]) <= 100
