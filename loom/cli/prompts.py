"""The user's prompts, as the checkpoints that hooks made for them. The latest is number 1."""

import time

from loom.cli.terminal import say
from loom.project.settings.places import require_root, state_folder
from loom_tools import ToolError
from loom_tools.history.commands import PROMPT
from loom_tools.history.reading import Event, reading
from loom_tools.workspace.paths import PathRules


def list_prompts(project: str | None) -> int:
    lines = [
        f"{number:>3}  {each.id}  {time.strftime('%b %d %H:%M', time.localtime(each.time))}  "
        f"{each.label}"
        for number, each in _numbered(_events(project)).items()
    ]
    if lines:
        say(*reversed(lines), "`loom rewind NUMBER` goes back to before that prompt.")
    else:
        say("No prompts are recorded. `loom install CLIENT --hooks` has them recorded.")
    return 0


def resolve_number(project: str | None, to: str | None) -> str | None:
    """The ID of the prompt with this number. Any other text stays, as does an ID or a name."""
    if not (to and to.isdecimal()):
        return to
    events = _events(project)
    if any(to == each.id or (each.tool, each.label) == ("checkpoint", to) for each in events):
        return to
    prompt = _numbered(events).get(to)
    return prompt.id if prompt else to


def _numbered(events: list[Event]) -> dict[str, Event]:
    prompts = [each for each in events if (each.kind, each.tool) == ("checkpoint", PROMPT)]
    return {str(number): each for number, each in enumerate(reversed(prompts), 1)}


def _events(project: str | None) -> list[Event]:
    rules = PathRules(str(require_root(project)), state=str(state_folder()), scratch="")
    try:
        with reading(rules) as history:
            return history.events()
    except ToolError as error:
        raise OSError(error.message) from error
