import time

import pytest

from loom.project.settings.model import Activity
from loom.services.activity.entry import Entry
from loom.services.activity.store import Store


@pytest.fixture
def record(project):
    """Stores a batch of commands that have ended, each given by its text or by its fields."""

    def add(*rows, **limits):
        now = time.time()
        usual = {"key": "k", "kind": "command", "started": now, "state": "ok", "ended": now}
        fields = ({"subject": row} if isinstance(row, str) else row for row in rows)
        Store(project).add([Entry(**usual | each) for each in fields], Activity(**limits), 5)

    return add
