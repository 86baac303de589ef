"""Showing that long work is going on, on a terminal only."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from loom.cli.terminal import printable

_QUIET_SECONDS = 0.5
"""Work that ends sooner shows nothing, and does not pay for importing rich."""


@contextmanager
def working(label: str) -> Iterator[Callable[[str], None]]:
    """A spinner on standard error. The function given sets what is said beside `label`."""
    done, said = threading.Event(), [""]

    def show() -> None:
        if done.wait(_QUIET_SECONDS):
            return
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status(Text(label)) as status:
            while not done.wait(0.1):
                status.update(Text(printable(": ".join(filter(None, [label, said[0]])))))

    thread = threading.Thread(target=show, daemon=True)
    if sys.stderr.isatty():
        thread.start()
    try:
        yield lambda text: said.__setitem__(0, text)
    finally:
        done.set()
        if thread.is_alive():
            thread.join()
