"""`loom hook`, which an editor runs around each of its own tools.

The editor waits, so this imports only what the interpreter has built in, and hands the event to a
running server unparsed. Whatever goes wrong, it exits 0, and the editor's tool runs.

The event comes on standard input, and goes to the project's server over a private socket. If there
is none, or it does not greet in time, the hook works in its own process, which is much slower.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace

EVENT_LIMIT = 32 << 20
_INPUT_SECONDS = 3
_GREETING_SECONDS = 1
"""A server that takes longer to accept an event is taken for frozen."""
_SECONDS = 20


def configure(parser: "ArgumentParser") -> None:
    clients = "claude-code, codex, cursor, gemini or opencode"
    parser.add_argument("client", metavar="CLIENT", help=f"{clients}; its event is read on stdin")


def run(options: "Namespace") -> int:
    return respond(options.client)


def respond(client: str) -> int:
    try:
        _signal.signal(_signal.SIGALRM, lambda *_: os._exit(0))
        _signal.alarm(_INPUT_SECONDS)
        raw = sys.stdin.buffer.read(EVENT_LIMIT + 1)
        if len(raw) > EVENT_LIMIT:
            while sys.stdin.buffer.read(1 << 20):  # Or the editor's write would fail.
                continue
            return 0
        _signal.alarm(_SECONDS)
        sys.stdout.buffer.write(_answer(client, raw))
        sys.stdout.buffer.flush()
    except BaseException as error:
        _complain(error)
    finally:
        _signal.alarm(0)
    return 0


def _complain(error: BaseException) -> None:
    try:
        os.write(1, b"{}")  # With no output, Gemini CLI takes standard error for the answer.
        os.write(2, f"loom hook did nothing: {error!r}. Run `loom doctor`.\n".encode())
    except (OSError, ValueError):
        return


def _answer(client: str, raw: bytes) -> bytes:
    header = client, str(os.getpid()), os.environ.get("LOOM_READ_ONLY", ""), ""
    message = os.fsencode("\0".join(header)) + raw
    servers = _servers()
    # Only a guess, since a path may be escaped or lead through a link. The server checks it.
    for folder, root in list(servers.items()):
        if root in raw:
            del servers[folder]
            if (output := _forward(folder, message)) is not None:
                return output

    from loom.bytecode import keep_bytecode

    keep_bytecode()
    from loom.services.hooks.clients import Received

    received = Received(client, raw)
    if not received.event:
        return b""
    cwd = os.fsencode(os.path.realpath(received.event.cwd))
    for folder, root in servers.items():
        if cwd.startswith(root) and (output := _forward(folder, message)) is not None:
            return output
    if received.event.moment == "stop":  # Only a server has unfinished calls to give up.
        return b""

    from loom.cli.hook_alone import answer_alone

    return received.output(answer_alone(client, received.event))


def running_folders() -> list[str]:
    """Where `loom.project.scratch.running_folder` is on any system. Importing it costs too much."""
    named = os.environ.get("XDG_STATE_HOME", "").strip()
    usual = map(os.path.expanduser, ("~/.local/state", "~/Library/Application Support"))
    return [f"{state}/loom/running" for state in ([named] if named else usual)]


def _servers() -> dict[str, bytes]:
    """The folder and project of each server that takes events, in an order that does not vary."""
    found = {}
    for running in running_folders():
        for name in sorted(os.listdir(running)) if os.access(running, os.R_OK) else ():
            try:
                with open(f"{running}/{name}/root", "rb", buffering=0) as file:
                    found[f"{running}/{name}"] = file.read()
            except OSError:
                continue
    return found


def _forward(folder: str, message: bytes) -> bytes | None:
    """The server's output, or None if it has ended, is frozen, or serves another project."""
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.settimeout(_GREETING_SECONDS)
        _connect(connection, folder)
        # Sent only once it has greeted, or a frozen server would act on it when it woke.
        if connection.recv(1) != b"1":
            return None
        connection.settimeout(_SECONDS)
        connection.sendall(message)
        connection.shutdown(_socket.SHUT_WR)
        reply = b"".join(iter(lambda: connection.recv(1 << 16), b""))
    except OSError:
        return None
    finally:
        connection.close()
    return reply[:-1] if reply.endswith(b"\0") else None


def _connect(connection: _socket.socket, folder: str) -> None:
    """A socket's path may be only about 100 bytes, so this connects from inside the folder."""
    os.chdir(folder)
    try:
        connection.connect("hook")
    finally:
        os.chdir("/")
