"""Writing the data as JSON that reads well in a diff."""

import json

from release.pinned import DATA


def save(name, data):
    path = DATA / f"{name}.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text(_spelled(data, "") + "\n")


def _spelled(data, indent):
    """A short value stays on one line."""
    flat, inner = json.dumps(data), indent + "  "
    if len(flat) <= 90 or not isinstance(data, dict | list):
        return flat
    if isinstance(data, dict):
        rows = [f"{json.dumps(key)}: {_spelled(value, inner)}" for key, value in data.items()]
    else:
        rows = [_spelled(value, inner) for value in data]
    return f"{flat[0]}\n{inner}" + f",\n{inner}".join(rows) + f"\n{indent}{flat[-1]}"
