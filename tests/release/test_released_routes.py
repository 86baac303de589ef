"""The release's HTTP routes still answer."""

import subprocess
from urllib.error import HTTPError

import pytest

from loom import Http, Server
from release import relocation
from release.pinned import DATA, pinned
from release.replay import dashboard_answers, fetch, keys_of
from support.command import LOOM, run_loom
from support.web import TOKEN, Web
from support.wire import NEW, OLD


def test_mcp_is_served_at_its_path_in_both_eras(project):
    http = Http(port=0, token=TOKEN)
    with Server(project=project).start(http) as running:
        assert http.url.endswith("/mcp") and running.read("loom://guide")
        assert Web(http.url, NEW).status() == 200
        session = Web(http.url, OLD)
        assert session.status() == 200
        session.listen().close()
        with session.post(None, method="DELETE") as response:
            assert response.status in (200, 204)


def test_every_dashboard_route_gives_the_fields_that_it_gave(project):
    change = relocation.restore("history", project, relocation.history_files)["changes"][0]["id"]
    assert run_loom(project, "decisions", "import", DATA / "decisions.jsonl").returncode == 0
    decision, command = pinned("decisions")["latest"], [LOOM, "dashboard", "--no-open"]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            answers = dashboard_answers(address, change, decision)
            base = address.partition("#")[0]
            with fetch(base) as page:
                assert page.headers.get_content_type() == "text/html"
            for route in "token", "api/servers":
                with pytest.raises(HTTPError, match="401"):
                    fetch(base + route)
        finally:
            process.kill()
    for route, keys in pinned("dashboard").items():
        assert set(keys) - keys_of(answers[route]) == set(), route
    assert decision in answers["search"]["ids"]
