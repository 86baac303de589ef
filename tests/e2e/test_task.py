"""The SDK's client, at work."""

import json
import shlex
import sys

import pytest

from support.repos import commit, git
from support.sdk import ERAS, call, connect, refused
from support.unruly_server import SCRIPT

pytestmark = [pytest.mark.anyio, pytest.mark.parametrize("era", ERAS)]

SOURCE = "def total(prices):\n    return sum(prices) + 1\n"
TESTS = """\
import unittest
from shop.cart import total

class Cart(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total([1, 2]), 3)
"""


async def test_an_assistant_finds_a_bug_mends_it_and_commits(era, repo):
    commit(repo, {"shop/cart.py": SOURCE, "test_cart.py": TESTS})
    run_tests = f"{shlex.quote(sys.executable)} -B -m unittest"
    async with connect(era, repo / "shop") as client:
        offered = {tool.name for tool in (await client.list_tools()).tools}
        assert {"content_search", "file_read", "file_edit", "shell", "git"} <= offered
        assert "4 != 3" in await refused(client, "command_failed", "shell", command=run_tests)

        assert "cart.py" in await call(client, "directory_list", path="shop")
        assert await call(client, "file_search", pattern="cart.py") == "shop/cart.py"
        hit = await call(client, "content_search", pattern=r"def total\b")
        assert hit == "shop/cart.py:1:def total(prices):"
        assert await call(client, "file_read", path="shop/cart.py") == SOURCE

        await call(client, "file_edit", path="shop/cart.py", old_string=" + 1", new_string="")
        await call(client, "file_write", path="NEWS", content="Totals are right.\n")
        assert "OK" in await call(client, "shell", command=run_tests)

        await call(client, "git", operation="add", args={"files": ["."]})
        await call(client, "git", operation="commit", args={"message": "Mend the total"})
        info = json.loads(await call(client, "server_info"))
        assert (info["root"], info["protocol_version"]) == (str(repo), client.protocol_version)
    assert git(repo, "status", "--porcelain") == ""
    assert git(repo, "log", "-1", "--format=%s") == "Mend the total\n"
    assert git(repo, "show", "HEAD:shop/cart.py") == SOURCE.replace(" + 1", "")


@pytest.mark.long_after_first
async def test_a_users_script_serves_its_tools_and_their_progress(era, project):
    heard = []

    async def listen(*progress):
        heard.append(progress)

    async with connect(era, project, SCRIPT) as client:
        assert await call(client, "echo", text="é 🧵") == "é 🧵"
        await client.call_tool("count", {"to": 2}, progress_callback=listen)
        await refused(client, "crashed", "throw")
    assert heard == [(1, 2, "step 1"), (2, 2, "step 2")]
