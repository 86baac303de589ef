import pytest

from support.command import SERVE
from support.repos import commit, write
from support.scripted_model import ScriptedModel
from support.sdk import ERAS, call, connect


@pytest.mark.long_after_first
@pytest.mark.anyio
@pytest.mark.parametrize("era", ERAS)
async def test_core_lists_exactly_eleven_tools_and_each_works(era, repo, home):
    commit(repo, {"README.md": "A cart.\n"})
    path = "src/cart.py"
    decision = {"node_type": "decision", "title": "Use cents", "files": [path]}
    uses = {
        "file_write": ({"path": path, "content": "euros = 1\n"}, "[loom] change: "),
        "file_edit": ({"path": path, "old_string": "euros", "new_string": "cents"}, "+cents = 1"),
        "decision_log": (decision, "id: "),
        "decision_query": ({"query_type": "for_path", "path": "src"}, "Use cents"),
        "file_read": ({"path": path}, "cents = 1\n[loom] decision "),
        "file_search": ({"pattern": "*.py"}, path),
        "content_search": ({"pattern": "cent."}, f"{path}:1:cents = 1"),
        "directory_list": ({"path": "src"}, "cart.py"),
        "shell": ({"command": f"tr a-z A-Z < {path}"}, "CENTS = 1"),
        "git": ({"operation": "log"}, "Add files"),
        "sub_agent": ({"task": "Where are prices kept?"}, f"At {path}:1."),
    }
    with ScriptedModel("openai") as model:
        model.play(("content_search", {"pattern": "cents"}), f"At {path}:1.")
        settings = "".join(f'{key} = "{value}"\n' for key, value in model.settings.items())
        write(home, {"config/loom/config.toml": settings})
        env = {"XDG_CONFIG_HOME": str(home / "config")}
        async with connect(era, repo, [*SERVE, "--surface", "core"], env) as client:
            listed = [tool.name for tool in (await client.list_tools()).tools]
            assert sorted(listed) == sorted(uses) and len(listed) == 11
            for tool, (arguments, expected) in uses.items():
                assert expected in await call(client, tool, **arguments), tool
        assert f"{path}:1:cents = 1" in model.heard
