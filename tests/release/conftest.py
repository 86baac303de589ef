import os

import pytest


@pytest.fixture(autouse=True)
def umask():
    """The umask under which the modes of new files were recorded."""
    before = os.umask(0o022)
    yield
    os.umask(before)
