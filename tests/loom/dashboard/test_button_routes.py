import json
import os

import psutil

from support.command import SERVE
from support.dashboard import api_of, dashboard, get
from support.wire import Wire


def written(site, name):
    """The query that undoes a new write of this file."""
    site.wire.call("file_write", path=name, content="one\n")
    [change, *_] = json.loads(get(site.address, f"{api_of(site.address)}/changes").text)["changes"]
    return f"action=undo&change={change['id']}"


def test_only_a_post_with_the_token_the_origin_and_a_preview_writes(site):
    address, api, query = site.address, api_of(site.address), written(site, "guarded.txt")
    preview = json.loads(get(address, f"{api}/preview?{query}", "POST").text)
    confirm = f"{api}/confirm?{query}&fingerprint={preview['fingerprint']}"
    for path in f"{api}/preview?{query}", confirm:
        assert get(address, path).status == 405
        assert get(address, path, "POST", Authorization="Bearer wrong").status == 401
        assert get(address, path, "POST", Origin="http://example.com").status == 403
    assert get(address, f"{api}/confirm?{query}", "POST").status == 409
    assert get(address, f"{api}/confirm?action=rewind", "POST").status == 400
    assert (site.repo / "guarded.txt").exists()

    assert get(address, confirm, "POST").status == 200
    assert not (site.repo / "guarded.txt").exists()
    [process] = (each for each in psutil.Process().children() if "dashboard" in each.cmdline())
    assert process.children() == []


def test_each_kind_of_read_only_mode_closes_the_routes(site):
    query = written(site, "kept.txt")

    def assert_closed(address, reason, more=""):
        api = api_of(address)
        assert reason in json.loads(get(address, f"{api}/buttons?{more}").text)["read_only"]
        for route in "preview", "confirm":
            answer = get(address, f"{api}/{route}?{query}&{more}", "POST")
            assert (answer.status, reason in answer.text) == (403, True)

    with dashboard(site.repo, "--no-open", "--read-only") as address:
        assert_closed(address, "--read-only")
    with dashboard(site.repo, "--no-open", env=os.environ | {"LOOM_READ_ONLY": "1"}) as address:
        assert_closed(address, "LOOM_READ_ONLY")
    with Wire(site.repo, [*SERVE, "--read-only"]) as reader:
        reader.call("server_info")
        assert_closed(site.address, "viewing", f"server={reader.process.pid}")
        assert_closed(site.address, "viewing")
        other = f"{api_of(site.address)}/buttons?server={site.wire.process.pid}"
        assert json.loads(get(site.address, other).text) == {"read_only": ""}
    (site.repo / ".loom.toml").write_text("[mcp]\nread_only = true\n")
    assert_closed(site.address, "mcp.read_only")
    (site.repo / ".loom.toml").unlink()
