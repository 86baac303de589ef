"""Running a tree in the foreground."""

import signal
import threading

from loom.app.tree import Tree
from loom.transports import Transport
from loom_supervisors import StartError, shortage

_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_SIGNAL_SECONDS = 0.5


def serve(tree: Tree, transport: Transport) -> None:
    """Return when the transport has finished. A signal asks it to.

    Any other end is a SystemExit that says why, so the process exits with code 1.
    """
    on_main_thread = threading.current_thread() is threading.main_thread()
    before = {
        number: signal.signal(number, lambda *_: transport.drain())
        for number in _SIGNALS
        if on_main_thread
    }
    try:
        tree.start()
        # A signal that another thread takes does not wake this one, which alone runs the handler.
        while not (exit := tree.wait(_SIGNAL_SECONDS)):
            pass
    except StartError as error:
        if not shortage(error):
            raise
        raise SystemExit(f"loom: the server did not start: {shortage(error)}.") from None
    finally:
        tree.stop()
        for number, handler in before.items():
            signal.signal(number, handler)
    if exit.abnormal or exit.error:
        raise SystemExit(f"loom: the server gave up ({exit}). Start it again.")
