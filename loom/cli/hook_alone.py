"""Answering a hook's event in its own process, when no server runs for the project."""

import logging
import os
from pathlib import Path

from loom.api.server import Server, build_tree
from loom.project.settings.places import root_around
from loom.services.hooks.event import Answer, Event
from loom.services.hooks.service import Hooks, Sender
from loom_tools.hooks.tool import Hook


def answer_alone(client: str, event: Event) -> Answer:
    cwd = Path(os.path.realpath(event.cwd))
    named = os.environ.get("LOOM_PROJECT_PATH")
    root = root_around(cwd, Path(os.path.realpath(os.path.expanduser(named))) if named else None)
    if not (root and root.is_dir()):
        return Answer()
    logging.disable()  # A warning about the settings would come again with every event.
    tree = build_tree(Server(tools=[Hook], project=root), None)
    if tree.project.settings.mcp.server_enabled is False:
        return Answer()
    tree.start()
    try:
        [hooks] = [each for each in tree.dispatcher.services if isinstance(each, Hooks)]
        return hooks.answer(client, event, Sender(os.getpid()))
    finally:
        tree.stop()
