"""A process gives back what it has freed, once it is idle."""

import subprocess
import sys

import pytest

SCRIPT = """
import os, time, psutil
from loom_tools.system.heap import Shrinker

requests, client = os.pipe()
shrinker, own = Shrinker(requests), psutil.Process()
blocks = [b"x" * (4000 + number % 2) for number in range(10_000)]
del blocks[:-1]  # The last keeps the heap from shrinking by itself.
began = time.process_time()
while time.process_time() < began + 0.05:
    pass
before = own.memory_info().rss
os.write(client, b"!")
shrinker.shrink_if_idle()
busy = own.memory_info().rss
os.read(requests, 1)
shrinker.shrink_if_idle()
print((before - busy) >> 20, (before - own.memory_info().rss) >> 20)
"""


@pytest.mark.linux_only("malloc_trim")
def test_freed_memory_goes_back_only_when_no_request_waits():
    while_busy, once_idle = map(
        int, subprocess.check_output([sys.executable, "-c", SCRIPT]).split()
    )
    assert while_busy < 5 and once_idle > 30
