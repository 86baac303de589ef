"""What to do about a failure where git's own advice cannot be followed with this tool."""

import re

_ADVICE = {
    r"cannot do a partial commit during": "add the files, then commit without files",
    r"git config --global user\.": (
        "git needs an author: ask the user who that is, then run `git config user.name` and "
        "`git config user.email` with shell, without --global"
    ),
    r"Use -f\b|--(detach|track|sparse|allow-empty|quit|abort|continue|skip)\b": (
        "this tool takes no options; to follow git's advice, run git with shell"
    ),
}


def advice_for(output: str) -> list[str]:
    return [advice for sign, advice in _ADVICE.items() if re.search(sign, output)]
