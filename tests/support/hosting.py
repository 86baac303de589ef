"""An ASGI app under a real uvicorn, on a thread of this process."""

import socket
import threading
from contextlib import contextmanager

import uvicorn

from support.waiting import until


@contextmanager
def hosting(app):
    """Gives its address, once its lifespan has begun. At the end its lifespan has finished."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    with socket.socket(proto=socket.IPPROTO_TCP) as listener:
        listener.bind(("127.0.0.1", 0))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            until(lambda: server.started or not thread.is_alive(), 60)
            assert server.started
            yield address
        finally:
            server.should_exit = True
            thread.join(30)
