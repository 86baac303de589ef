"""Reading a patch in the form that runs from `*** Begin Patch` to `*** End Patch`.

`*** End of File` after a hunk ties it to the last line. A file with no final newline stays so.
`Add File` and `Move to` never replace a file, and the closing line is always needed.
"""

import re

from loom_tools.plans.patch_reader import Hunk, Patch, PatchReader, blank_mark

BEGIN = re.compile(r"\*\*\* Begin Patch[ *]*", re.IGNORECASE)
END = re.compile(r"\*\*\* End Patch[ *]*", re.IGNORECASE)
COMMAND = re.compile(r"\*\*\* (?:\w+ File|Move to):", re.IGNORECASE)
_FILE = re.compile(r"\*\*\* (Add|Delete|Update) File:(.*)", re.IGNORECASE)
_MOVE = re.compile(r"\*\*\* Move to:(.*)", re.IGNORECASE)
_WRAPPING = re.compile(r"|```\w*|(?:apply_?patch *)?<< *['\"]?[A-Z_]+['\"]?|EOF|PATCH")


class EnvelopeReader(PatchReader):
    def patches(self) -> list[Patch]:
        """Nothing but a code fence or a shell's here-document may stand around the patch."""
        patches: list[Patch] = []
        ended = False
        while self._peek() is not None:
            if self._accept(END):
                ended = True
            elif self._accept(BEGIN):
                if patches and not ended:
                    raise self._broken("the patch before this one has no `*** End Patch`")
                ended = False
            elif named := self._accept(_FILE):
                patches.append(self._patch(named[1].lower(), named[2].strip()))
                ended = False
            elif not self._accept(_WRAPPING):
                raise self._broken(
                    "expected `*** Update File: PATH`, `*** Add File: PATH`, "
                    "`*** Delete File: PATH` or `*** End Patch`, and no other text"
                )
        if not ended:
            raise self._broken(
                "`*** End Patch` is missing, so the patch may have been cut short. Send all of it"
            )
        return patches

    def _patch(self, verb: str, name: str) -> Patch:
        source = None if verb == "add" else name
        target = None if verb == "delete" else name
        if verb == "update" and (moved := self._accept(_MOVE)):
            target = moved[1].strip()
        hunks = self._hunks(blank_mark(source, target))
        if source == target and not hunks:
            raise self._broken(f"`*** Update File: {name[:200]}` needs a hunk or a `*** Move to:`")
        transfer = "rename" if verb == "update" and source != target else ""
        return Patch(source, target, hunks, transfer, enveloped=True)

    def _hunks(self, blank: str) -> list[Hunk]:
        """The first hunk needs no `@@`."""
        hunks = []
        while self._peek() is not None and not (self._peek() or "").startswith("*** "):
            first = self._at
            hunk = self._hunk(blank)
            if hunk.lines:
                hunks.append(hunk)
            elif hunk.anchors or hunk.miscounted:
                self._at = first
                raise self._broken(f"the hunk {hunk.header} has no lines")
        return hunks

    def _at_closer(self) -> bool:
        return (self._peek() or "").startswith(("@@", "*** "))
