import json
import os
import socket
import subprocess
import sys
import zipfile
from pathlib import Path

from support.command import run_loom
from support.dashboard import api_of, dashboard, get
from support.waiting import until

TOP = Path(__file__).parents[3]


def test_data_is_only_read_and_only_with_the_token_from_the_page_s_own_origin(address):
    assert address.startswith("http://127.0.0.1:")
    for path in "/api/servers", f"{api_of(address)}/changes", f"{api_of(address)}/decisions":
        assert get(address, path).status == 200
        assert get(address, path, Authorization="Bearer wrong").status == 401
        assert get(address, path, Origin="http://example.com").status == 403
        assert get(address, path, "POST").status == 405
    refused = get(address, "/", Host="example.com")
    assert refused.status == 421
    assert "loom dashboard" in refused.text
    assert get(address, "/api/unknown/changes").status == 404
    policy = get(address, "/", Authorization="").getheader("Content-Security-Policy")
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_a_command_does_not_give_away_what_it_wrote_to_a_denied_file(loom, project, address):
    loom.call("shell", command="echo hush >> .env; touch one")
    loom.call("shell", command="echo hush > plans.txt; touch two")
    (project / ".loom.toml").write_text('[workspace]\ndeny = ["plans.txt"]\n')
    api = api_of(address)
    listed = json.loads(get(address, f"{api}/changes?text=echo").text)["changes"]
    assert [each["label"] for each in listed] == ["echo … [a denied file]"] * 2
    assert json.loads(get(address, f"{api}/changes?text=hush").text)["found"] == 0
    assert "hush" not in get(address, f"{api}/change?id={listed[0]['id']}").text
    assert "hush >> .env" not in loom.call("undo", action="list")


def test_a_new_deny_rule_hides_a_file_at_once_and_broken_settings_hide_all(loom, project, address):
    loom.call("file_write", path="plans.txt", content="hush\n")
    loom.call("decision_log", node_type="goal", title="Plan", files=["plans.txt"])
    api = api_of(address)
    listed = json.loads(get(address, f"{api}/changes").text)
    [node] = json.loads(get(address, f"{api}/decisions").text)["nodes"]
    paths = [
        f"{api}/changes",
        f"{api}/change?id={listed['changes'][0]['id']}",
        f"{api}/decision?id={node['id']}",
    ]
    assert all("plans.txt" in get(address, path).text for path in paths)
    assert get(address, f"{api}/changes?version={listed['version']}").status == 204

    whole = f"{api}/diff?id={listed['changes'][0]['id']}&name=plans.txt"
    assert "+hush" in get(address, whole).text
    assert get(address, f"{whole}&start=-1").status == 400

    (project / ".loom.toml").write_text('[workspace]\ndeny = ["plans.txt"]\n')
    assert get(address, whole).status == 404
    assert json.loads(get(address, f"{api}/changes?text=plans").text)["found"] == 0
    for answer in (get(address, path) for path in paths):
        assert answer.status == 200
        assert "plans.txt" not in answer.text

    (project / ".loom.toml").write_text("[workspace\n")
    for answer in (get(address, path) for path in paths):
        assert answer.status == 503
        assert ".loom.toml" in answer.text


def test_the_browser_is_started_with_a_ticket_that_works_once(repo, tmp_path):
    opened, program = tmp_path / "opened", tmp_path / "browser"
    program.write_text(f'#!/bin/sh\necho "$1" > {opened}\n')
    program.chmod(0o755)
    with dashboard(repo, env=os.environ | {"BROWSER": str(program)}) as address:
        link = until(lambda: opened.exists() and opened.read_text().strip())
        token, ticket = address.partition("#token=")[2], link.partition("#ticket=")[2]
        assert token not in link
        assert json.loads(get(link, "/token", **{"Loom-Ticket": ticket}).text) == {"token": token}
        assert get(link, "/token", **{"Loom-Ticket": ticket}).status == 401


def test_a_bad_port_or_project_gets_one_message(repo):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for option, value, said in [
            ("--port", taken.getsockname()[1], "in use"),
            ("--port", 70000, "from 1 to 65535"),
            ("--project", "missing", "not a folder"),
        ]:
            done = run_loom(repo, "dashboard", "--no-open", option, value)
            assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
            assert said in done.stderr


def test_the_page_ships_in_the_wheel(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=TOP, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        files = {str(path.relative_to(TOP)) for path in TOP.glob("loom/dashboard/static/*")}
        assert "loom/dashboard/static/index.html" in files
        assert files <= set(wheel.namelist())
