"""The lines that tell a model what the checks of its changes found."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from itertools import chain, islice
from typing import TYPE_CHECKING

from loom_tools.text.wording import abridged

if TYPE_CHECKING:
    from loom.services.languages.diagnostics_check import Findings

WAIT_SECONDS = 1.5
MOST_LINES = 10
_MOST_REMARKS = 4


class Report:
    """The lines for one result."""

    def __init__(self, is_news: Callable[[str], bool]) -> None:
        """`is_news` is true only the first time that the model would hear a remark."""
        self._is_news = is_news
        self._errors: list[str] = []
        self._remarks: list[str] = []
        self._lasting: list[str] = []

    def add(
        self, done: "Future[Findings]", earlier: Sequence[str] = (), is_dry_run: bool = False
    ) -> None:
        """`earlier` names the files of earlier calls that the check covers."""
        if error := done.exception():
            self._remarks.append(f"not checked for new errors: the check failed ({error!r:.200})")
            return
        findings, names = done.result(), abridged(sorted(set(earlier)), 3)
        label = "would be new" if is_dry_run else "new"
        if earlier:
            label = f"new since the change to {names}"
        self._errors += [f"{label}: {each}" for each in findings.errors]
        self._remarks += findings.doubts
        self._lasting += findings.lasting
        if earlier and not (findings.errors or findings.doubts):
            verdict = "no new errors"
            if findings.lasting:
                verdict = "nothing found, but the check is not a full one"
            self._remarks.append(f"checked the earlier change to {names}: {verdict}")

    def still_checking(self) -> None:
        self._remarks.insert(0, "still checking for new errors; a later result will have them")

    def too_slow(self) -> None:
        self._remarks.append(
            f"not checked for new errors: the language server needed over {WAIT_SECONDS} s"
        )

    def no_history(self) -> None:
        self._lasting.append("these edits are not checked for errors while the history is off")

    def lines(self) -> list[str]:
        """Call it once. A lasting remark that does not fit waits for a later result."""
        errors = list(dict.fromkeys(self._errors))
        untold = filter(self._is_news, self._lasting)
        remarks = list(islice(chain(dict.fromkeys(self._remarks), untold), _MOST_REMARKS))
        if len(errors) > (room := MOST_LINES - len(remarks)):
            more = len(errors) - room + 1
            errors[room - 1 :] = [f"and {more:,} more new errors; code action=problems shows them"]
        return [*errors, *remarks]
