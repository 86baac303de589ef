"""`loom completion`. Each shell's script asks Loom itself, so it never goes out of date."""

import argparse
import json
import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from loom.cli.parser import build_parser
from loom.errors import SettingsError

_SCRIPTS = {
    "bash": """\
_loom() {
    local words line=${COMP_LINE:0:COMP_POINT} IFS=$' \\t\\n'
    read -ra words <<<"$line"
    [[ $line == *" " ]] && words+=("")
    IFS=$'\\n'
    COMPREPLY=($("${words[0]/#\\~/$HOME}" completion bash --after "${words[@]:1}"))
    [[ ${words[${#words[@]}-1]} == *=* ]] && COMPREPLY=("${COMPREPLY[@]#*=}")
    [[ ${COMPREPLY[0]} == *= ]] && compopt -o nospace 2>/dev/null
    return 0
}
complete -o default -F _loom loom""",
    "zsh": """\
_loom() {
    local -a found=(${(f)"$($words[1] completion zsh --after "${(@)words[2,CURRENT]}")"})
    (( $#found )) || { compset -P '*='; _files; return }
    compadd -S '' -- ${(M)found:#*=}
    compadd -- ${found:#*=}
}
compdef _loom loom""",
    "fish": """\
complete -c loom \\
    -a '(loom completion fish --after (commandline -opc)[2..] (commandline -ct))'""",
}


def configure(parser: ArgumentParser) -> None:
    parser.epilog = (
        'In ~/.bashrc, or ~/.zshrc after compinit: eval "$(loom completion SHELL)". '
        "In fish's config: loom completion fish | source"
    )
    parser.add_argument("shell", choices=_SCRIPTS)
    parser.add_argument("--after", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)


def run(options: Namespace) -> int:
    if options.after is None:
        print(_SCRIPTS[options.shell])
        return 0
    *before, typed = options.after or [""]
    for word in _candidates(before, typed):
        if word.startswith(typed):
            print(word)
    return 0


def _candidates(before: list[str], typed: str) -> Iterable[str]:
    parser = build_parser(before[:1])
    given: list[str] = []
    awaited: argparse.Action | None = None
    for word in before:
        flags = {flag: action for action in parser._actions for flag in action.option_strings}
        choices = _positional_choices(parser, len(given))
        if awaited or word.startswith("-"):
            awaited = flags[word] if word in flags and flags[word].nargs != 0 else None
        elif isinstance(choices, dict) and isinstance(choices.get(word), ArgumentParser):
            parser, given = choices[word], []
        else:
            given.append(word)
    if awaited:
        return awaited.choices or []
    if typed.startswith("-"):
        shown = (action for action in parser._actions if action.help != argparse.SUPPRESS)
        return [flag for action in shown for flag in action.option_strings]
    if before[:1] == ["call"]:
        return _call_words(given, typed)
    if before[:1] == ["undo"] and not given:
        return "redo", "list"
    if before[:1] == ["rewind"] and not given and "--paths" not in before:
        return _checkpoints(before)
    return _positional_choices(parser, len(given)) or []


def _checkpoints(before: list[str]) -> list[str]:
    """The names of the project's checkpoints, less any that a shell would need quoted."""
    from loom.cli.decisions import open_project
    from loom.project.settings.places import require_root
    from loom_tools import ToolError
    from loom_tools.undo.timeline import events

    project = dict(pairwise(before)).get("--project")
    try:
        timeline = events(open_project(require_root(project))[0])
    except (SettingsError, ToolError):
        return []
    names = {event.label for event in timeline if event.kind == "checkpoint"}
    return sorted(name for name in names if shlex.quote(name) == name)


def _positional_choices(parser: ArgumentParser, number: int) -> Any:
    """The choices of a positional argument, if it has any."""
    positionals = [action for action in parser._actions if not action.option_strings]
    return positionals[number].choices if number < len(positionals) else None


def _call_words(given: list[str], typed: str) -> Iterable[str]:
    """Complete the built-in tools only: a key press must not run a project's code."""
    from loom.app.surfaces import surface

    tools = {spec.name: spec.listing["inputSchema"]["properties"] for spec in surface("full")}
    if not given:
        return tools
    fields, (key, equals, _) = tools.get(given[0], {}), typed.partition("=")
    if not equals:
        return [f"{name}=" for name in fields]
    field = fields.get(key, {})
    switch = [json.dumps(each) for each in (True, False) if field.get("type") == "boolean"]
    return [f"{key}={value}" for value in field.get("enum", switch)]
