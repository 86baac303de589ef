import pytest

from support.actors import Lab


@pytest.fixture
def lab():
    lab = Lab()
    yield lab
    lab.close()
