"""A program that embeds Loom keeps its own logging, and finds no upstream's secret in it."""

import asyncio
import logging

import pytest

from loom.project.project import Project
from loom.project.settings.model import Upstream
from loom.services.gateway.connect import connect, list_all
from loom.services.gateway.expand import Expanded
from support.upstreams import remote

SECRET = "s3cret-value"


@pytest.fixture(scope="module")
def url():
    with remote("http") as (_, url):
        yield url


def list_tools(url, **options):
    async def ask():
        expanded = Expanded(Upstream(name="up", url=f"{url}?key=${{KEY}}"), None)
        async with connect(expanded, Project(None), **options) as session:
            assert await list_all(session.client, "tools")

    asyncio.run(ask())


def test_only_a_connections_own_log_lines_are_redacted(url, monkeypatch, caplog):
    monkeypatch.setenv("KEY", SECRET)
    caplog.set_level(logging.DEBUG)
    factory = logging.getLogRecordFactory()
    list_tools(url)
    assert "key=${KEY}" in caplog.text and SECRET not in caplog.text
    assert logging.getLogRecordFactory() is factory
    logging.getLogger("httpx2").info("the host says %s", SECRET)
    assert caplog.records[-1].args == (SECRET,)


def test_a_quiet_connection_silences_itself_alone(url, monkeypatch, caplog):
    monkeypatch.setenv("KEY", SECRET)
    caplog.set_level(logging.INFO)
    list_tools(url, quiet=True)
    logging.getLogger("httpx2").info("the host's line")
    assert caplog.messages == ["the host's line"]
