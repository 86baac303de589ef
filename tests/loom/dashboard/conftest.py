import os
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from support.dashboard import dashboard, launch
from support.home import move_into
from support.repos import git
from support.wire import Wire


class Site(NamedTuple):
    home: Path
    repo: Path
    address: str
    wire: Wire


@pytest.fixture
def address(repo):
    """A dashboard of the test's own, on an empty project."""
    with dashboard(repo, "--no-open") as address:
        yield address


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory):
    home, repo = (tmp_path_factory.mktemp(name).resolve() for name in ("home", "proj"))
    with pytest.MonkeyPatch.context() as patch:
        move_into(home, patch)
        git(repo, "init", "-q")
        env = dict(os.environ)
    with dashboard(repo, "--no-open", env=env) as address, Wire(repo, env=env) as wire:
        yield Site(home, repo, address, wire)


@pytest.fixture
def site(shared_site, home, monkeypatch):
    """One project, dashboard and server for a module. Each test uses file names of its own."""
    monkeypatch.setenv("HOME", str(shared_site.home))
    return shared_site


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("there is no `chromium` on PATH")
    api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    api.expect.set_options(timeout=20_000)
    with api.sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def page(browser):
    """A tab. A script error, a breach of the policy or a request elsewhere fails the test."""
    faults = []
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
        yield page
    assert faults == []
