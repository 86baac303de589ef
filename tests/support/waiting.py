import time

import psutil


def until(condition, timeout=10, every=0.005):
    """Poll for something that has no event to wait on, and return it."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(every)
    return value


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def all_end(pids, timeout=5):
    """Assert that every one of these processes ends in time."""
    assert pids
    until(lambda: not any(map(alive, pids)), timeout)
