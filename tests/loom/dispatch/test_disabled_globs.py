"""Globs in `tools.disabled`, and the advice for an upstream's long list."""

import pytest

from loom.app import surfaces
from loom.cli.servers.long_lists import advice_on_length
from loom.dispatch.catalog import describe_all, in_force
from loom.errors import SettingsError
from loom.project.settings.layers import combine
from loom.project.settings.model import Upstream
from loom.services.gateway import names
from loom_tools import tool


@tool
def file_behind_a_resource() -> str:
    """Unlisted."""
    return ""


def listings(count, description=""):
    schema = {"type": "object"}
    return [
        {"name": f"t{number}", "description": description, "inputSchema": schema}
        for number in range(count)
    ]


def left_out(*disabled):
    hidden = Upstream(name="up", expose="search")
    specs = [*surfaces.surface("core"), *describe_all([], [file_behind_a_resource])]
    specs += names.specs([(hidden, each) for each in listings(3)], ())
    settings, warnings = combine({"tools.disabled": list(disabled)}), []
    kept = in_force(specs, settings, surfaces.has_tool, warnings)
    return {spec.name for spec in specs} - {spec.name for spec in kept}, warnings


def test_a_glob_leaves_out_the_tools_that_it_matches_whole():
    assert left_out("file_*")[0] == {"file_read", "file_write", "file_edit", "file_search"}
    assert left_out("{shell,gi?}", "up_t[01]") == ({"shell", "git", "up_t0", "up_t1"}, [])
    assert left_out("doc_*") == (set(), [])  # Another surface has them.
    assert left_out("ile_*") == (set(), ["tools.disabled: no tool matches 'ile_*'."])


def test_a_glob_that_cannot_be_used_is_refused():
    with pytest.raises(SettingsError, match=r"tools\.disabled\.0: the glob cannot be used"):
        left_out("{a,b}" * 20)


def test_only_a_list_that_is_long_as_clients_get_it_draws_advice():
    def advice(tools, disabled=(), **fields):
        settings = combine({"tools.disabled": list(disabled)})
        return advice_on_length(Upstream(name="up", **fields), tools, settings)

    assert 'for 31 tools. Set `expose = "search"`' in advice(listings(31))
    assert advice(listings(10, "long " * 400))
    assert not advice(listings(30))
    assert not advice(listings(40), expose="search")
    assert not advice(listings(40), exclude=["t1?"])
    assert not advice(listings(40), ["up_t1?"])
