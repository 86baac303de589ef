"""Running a tree in the foreground."""

import signal
import threading

from loom.errors import SettingsError
from loom.telemetry.call_log import call_log
from loom.telemetry.export import exporting
from loom.transports import Transport
from loom.tree import Tree
from loom_supervisors import StartError

_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def serve(tree: Tree, transport: Transport, log: str | None = None) -> None:
    """Return when the transport has finished. A signal asks it to."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    before = {
        number: signal.signal(number, lambda *_: transport.drain())
        for number in _SIGNALS
        if on_main_thread
    }
    try:
        with exporting(tree.runtime.server.name, tree.runtime.server.version), call_log(log):
            tree.start()
            tree.wait()
    except StartError as error:
        if isinstance(error.__cause__, SettingsError):
            raise SettingsError(*error.__cause__.args) from None
        raise
    finally:
        tree.stop()
        for number, handler in before.items():
            signal.signal(number, handler)
