"""Setting one value in a 1 MB document, against the same in one a tenth the size."""

import itertools
import tempfile
from pathlib import Path

from harness import LOOM, Peer, medians, report

SERVICE = {
    "json": '  // service {n}\n  "s{n}": {{\n    "port": {n},\n    "tags": ["web", "é"]\n  }},\n',
    "yaml": "# service {n}\ns{n}:\n  port: {n}\n  tags: [web, é]\n",
    "toml": '# service {n}\n[s{n}]\nport = {n}\ntags = ["web", "é"]\n\n',
}


def document(ending, size):
    count = size // len(SERVICE[ending].format(n=10_000).encode())
    text = "".join(SERVICE[ending].format(n=10_000 + n) for n in range(count))
    return f"{{\n{text}}}\n" if ending == "json" else text, f"s{10_000 + count // 2}.port"


def main(project, home):
    numbers = itertools.count()

    def setter(loom, ending, size):
        """The two sizes take turns, so no parse is saved from the call before."""
        text, selector = document(ending, size)
        name = f"{size}.{ending}"
        (project / name).write_text(text)
        return lambda: loom.call("doc_set", path=name, selector=selector, value=next(numbers))

    rows = []
    with Peer(LOOM, project, home) as loom:
        for ending in SERVICE:
            contenders = [setter(loom, ending, size) for size in (1_000_000, 100_000)]
            rows.append(
                (f"`doc_set` in 1 MB of {ending.upper()}", *medians(*contenders, rounds=7), 12)
            )
    return report(rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as home:
        raise SystemExit(main(Path(project), home))
