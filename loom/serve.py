"""Running a tree in the foreground."""

import signal
import threading

from loom.transports import Transport
from loom.tree import Tree

_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def serve(tree: Tree, transport: Transport) -> None:
    """Return when the transport has finished. A signal asks it to."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    before = {
        number: signal.signal(number, lambda *_: transport.drain())
        for number in _SIGNALS
        if on_main_thread
    }
    try:
        tree.start()
        tree.wait()
    finally:
        tree.stop()
        for number, handler in before.items():
            signal.signal(number, handler)
