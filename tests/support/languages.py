"""Questions for a running server's language servers."""

import json
import sys
from pathlib import Path

from loom.project.settings.places import user_file
from loom.services.languages.service import Languages
from loom_tools.lsp.positions import Lines, to_path, to_uri

MOCK = str(Path(__file__).with_name("language_server.py"))


def entry(name="words", **keys):
    """One [[languages]] table. Without other keys, it is that of the mock."""
    if name == "words":
        mock = {"command": sys.executable, "args": ["-S", MOCK], "extensions": [".words"]}
        keys = mock | {"runs_project_code": False} | keys
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in {"name": name, **keys}.items()]
    return "[[languages]]\n" + "".join(lines)


def write_user_settings(text):
    user_file().parent.mkdir(parents=True, exist_ok=True)
    user_file().write_text(text)


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def ask(running, path, *questions, texts=None, seconds=60):
    [service] = [s for s in running.supervisor.dispatcher.services if isinstance(s, Languages)]
    return service.ask(path, questions, texts, seconds)


def nodes(info):
    """The language servers in `server_info`, by id."""
    [services] = [node for node in info["tree"]["children"] if node["id"] == "services"]
    [languages] = [node for node in services["children"] if node["id"] == "languages"]
    return {node["id"]: node for node in languages["children"]}


def errors(running, path, texts=None):
    question = "textDocument/diagnostic", {"textDocument": {"uri": to_uri(path)}}
    answers = ask(running, path, question, texts=texts)
    assert answers.state == "ready", answers.caveat
    assert answers.results[0], answers
    return [item["message"] for item in answers.results[0]["items"] if item["severity"] == 1]


def files_that_use(running, path, name):
    """The names of the files with a use of the first `name` in `path`, its own included."""
    text = path.read_text()
    params = {
        "textDocument": {"uri": to_uri(path)},
        "position": Lines(text).position(text.index(name)),
        "context": {"includeDeclaration": True},
    }
    answers = ask(running, path, ("textDocument/references", params))
    assert answers.state == "ready", answers.caveat
    return {to_path(place["uri"]).name for place in answers.results[0]}
