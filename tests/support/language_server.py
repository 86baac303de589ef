"""A language server for files of words, which misbehaves when a test asks it to.

`test/read` gives its copy of a file, which it reads again only when told of a change.
`test/do` runs one of the faults below. An argument names a fault to run at the start instead.
"""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import unquote, urlsplit

texts, held = {}, []
out = sys.stdout.buffer


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    out.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    out.flush()


def forever(action):
    while True:
        action()


def progress(kind):
    send(method="$/progress", params={"token": 1, "value": {"kind": kind}})


def write(path):
    try:
        Path(path).write_text("")
    except PermissionError:
        return False
    return True


ACTIONS = {
    "pids": lambda: [os.getpid(), subprocess.Popen(["sleep", "600"], start_new_session=True).pid],
    "flood": lambda: forever(lambda: send(method="window/logMessage", params="x" * 100_000)),
    "flood the log": lambda: forever(lambda: os.write(2, b"x" * 100_000)),
    "babble": lambda: forever(lambda: os.write(1, b"Hello!\n")),
    "crash": lambda: sys.exit("out of cheese"),
    "hang": lambda: threading.Event().wait(),
    "leak": lambda: held.append(b"x" * (100 << 20)),
    "begin indexing": lambda: progress("begin"),
    "end indexing": lambda: progress("end"),
    "write here": lambda: write("written"),
    "write to the cache": lambda: write(os.environ["XDG_CACHE_HOME"] + "/written"),
    "path": lambda: os.environ["PATH"].split(":"),
}


def on_disk(uri):
    path = Path(unquote(urlsplit(uri).path))
    return path.read_text() if path.exists() else None


def answer(method, params):
    match method:
        case "initialize":
            return {"capabilities": {}}
        case "workspace/didChangeWatchedFiles":
            texts.update({each["uri"]: on_disk(each["uri"]) for each in params["changes"]})
        case "test/read":
            return texts.setdefault(params["uri"], on_disk(params["uri"]))
        case "test/do":
            return ACTIONS[params["action"]]()
    return None


if __name__ == "__main__":
    for action in sys.argv[1:]:
        ACTIONS[action]()
    while header := sys.stdin.buffer.readline():
        sys.stdin.buffer.readline()
        message = json.loads(sys.stdin.buffer.read(int(header.split(b":")[1])))
        result = answer(message["method"], message.get("params"))
        if "id" in message:
            send(id=message["id"], result=result)
