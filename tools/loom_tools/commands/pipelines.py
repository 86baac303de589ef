"""The exit codes of a pipeline's earlier stages, which bash's own exit code hides.

Bash reads the file that BASH_ENV names before it runs a command. Traps set there see each
pipeline's codes, so the command's text, line numbers and meaning stay as they were.

Pipelines in a subshell, a function or a script are not seen. After the first 1,000 commands of a
long loop, only the last pipeline is.
"""

import os
import re
import shlex
import signal
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

# The last argument is `$_`, which a call would otherwise change. `2>&-` hides it from `set -x`.
# A trap before each command makes a loop many times slower, so that one ends after a while.
_TRAPS = """
__loom_stages() {{
    local IFS=' '
    local codes="${{*:1:$#-1}}"
    [ "$codes" = "${{__loom_told-}}" ] || echo "$codes" >> {report} || :
    __loom_told=$codes
}}
__loom_left=1000
__loom_look='case "${{PIPESTATUS[@]}}" in [1-9]*" "* | *" "[1-9]*" "*)
    __loom_stages "${{PIPESTATUS[@]}}" "$_" ;; esac'
__loom_stop='__loom_last=$_; trap - DEBUG; : "$__loom_last"'
trap "{{ $__loom_look; }} 2>&-" EXIT
trap "{{ $__loom_look; ((--__loom_left)) || {{ $__loom_stop; }}; }} 2>&-" DEBUG
"""
_HARMLESS = ("0", str(128 + signal.SIGPIPE))
"""A stage that is cut off by its reader, as in `yes | head`, has not failed."""
_MOST_TOLD = 3


def watch(argv: list[str], folder: Path, variables: Mapping[str, str]) -> dict[str, str]:
    """Variables that make bash report on the command's pipelines, if it may have any."""
    if not (argv[0].endswith("/bash") and "|" in argv[-1].replace("||", "")):
        return {}
    script = folder / f"pipelines-{os.urandom(4).hex()}"
    start = "unset BASH_ENV"
    if own := variables.get("BASH_ENV"):
        start = f'BASH_ENV={shlex.quote(own)}; [ ! -r "$BASH_ENV" ] || . "$BASH_ENV"'
    try:
        script.write_bytes(
            os.fsencode(start + _TRAPS.format(report=shlex.quote(f"{script}.codes")))
        )
    except OSError:  # A full disk does not keep the command from running.
        return {}
    return {"BASH_ENV": str(script)}


def failed_stages(watching: Mapping[str, str]) -> list[str]:
    """Notes on the last stages that failed. It takes what `watch` gave, and removes the files."""
    if not (script := watching.get("BASH_ENV")):
        return []
    report = b""
    with suppress(OSError):  # The command could have put a link or a pipe in the file's place.
        descriptor = os.open(f"{script}.codes", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        with open(descriptor, "rb") as file:
            file.seek(max(os.fstat(descriptor).st_size - 4096, 0))
            report = file.read(4096)
    for path in script, f"{script}.codes":
        with suppress(OSError):
            os.unlink(path)
    notes = [
        f"stage {place} of {len(codes)} in a pipeline had exit code {code}"
        for codes in map(str.split, re.findall(r"(?m)^[\d ]+$", report.decode(errors="replace")))
        for place, code in enumerate(codes[:-1], 1)
        if code not in _HARMLESS
    ]
    return list(dict.fromkeys(notes))[-_MOST_TOLD:]
