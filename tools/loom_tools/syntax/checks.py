"""Whether an edit adds a syntax error, and where.

Python is judged by its compiler, so the check does not say whether code suits the project's
version. Other languages are judged by tree-sitter, which accepts some invalid code and rejects some
valid code. After a write it runs in a child process, and if that is slow or crashes, there is no
note.

An edit by structure may change a file that has errors already, if it adds none. In Kotlin, Swift
and Scala it is refused only for an unmatched bracket, quote or comment, and other faults get a
note.
"""

from contextlib import suppress
from importlib import import_module
from typing import NamedTuple

from loom_tools.syntax.grammar import Language
from loom_tools.syntax.languages import language_of
from loom_tools.syntax.parsed_text import ParsedText
from loom_tools.syntax.python_syntax import compile_error, first_error
from loom_tools.syntax.second_opinions import bash_error, is_balanced
from loom_tools.system.fork import call_in_child
from loom_tools.text.alignment import common_length
from loom_tools.text.encoding import Encoding

CHECKED = 256 << 10
"""The bytes in the largest file that is checked after a write."""
_SECONDS = 1.0


class Fault(NamedTuple):
    line: int
    column: int
    reason: str = ""

    def __str__(self) -> str:
        place = f"line {self.line}, column {self.column}"
        return f"{place} ({self.reason})" if self.reason else place


def new_error_note(
    name: str, before: bytes | None, after: bytes, encoding: str | None = None
) -> str | None:
    """A note for a file that parsed before a write and no longer does. It raises nothing.

    A new file has no `before` to show that a grammar knows its dialect, so only Python is checked.
    """
    language = language_of(name)
    if language is None or max(len(before or b""), len(after)) > CHECKED:
        return None
    if before is None and language.name != "python":
        return None

    with suppress(Exception):  # Most edits leave good Python, which needs no child to tell.
        if language.name == "python" and not compile_error(_decoded(after, encoding)):
            return None

    def first_new_fault() -> Fault | None:
        found = faults_in(_decoded(after, encoding), language)
        is_new = found and not faults_in(_decoded(before or b"", encoding), language)
        return found[0] if is_new else None

    if language.name != "python":  # Loaded here, or else each child would load it.
        import_module("ast_grep_py")
    fault = call_in_child(first_new_fault, _SECONDS)
    subject = name if before is None else f"{name} parsed before this change, and now"
    return fault and f"{subject} has a syntax error at {fault}"


def added_fault(before: ParsedText, after: str) -> Fault | None:
    """The place of an error in `after`, if it has more of them than `before`."""
    language = before.language
    if language.split and (fault := _added_to_template(before, after)):
        return fault
    found = faults_in(after, language)
    if not found or not faults_in(before.text, language):
        return next(iter(found), None)
    errors = _skipped(after, language)  # Python's compiler stops at the old one.
    return _first_added(before, after, errors)


def added_doubt(before: ParsedText, after: str) -> Fault | None:
    """Where `after` newly fails to parse, if that may as well be a gap in the grammar."""
    if not before.language.lags:
        return None
    return _first_added(before, after, _skipped(after, before.language))


def _first_added(before: ParsedText, after: str, errors: list[Fault]) -> Fault | None:
    if len(errors) <= len(before.errors()):
        return None
    edited = common_length(before.text.split("\n"), after.split("\n")) + 1
    return next((error for error in errors if error.line >= edited), errors[-1])


def _added_to_template(before: ParsedText, after: str) -> Fault | None:
    """As when a rewrite puts a quote into an attribute, which ends the expression early."""
    old, new = (
        text.errors_in(text.template_root) if text.template_root else []
        for text in (before, ParsedText(after, before.language))
    )
    if len(new) <= len(old):
        return None
    return Fault(*next(error for error in new if error not in old))


def faults_in(text: str, language: Language) -> list[Fault]:
    """The faults, unless they may as well be gaps in the grammar."""
    if language.lags and is_balanced(text, "\\(" if language.name == "swift" else "${"):
        return []
    if language.name == "python":
        return [Fault(*error)] if (error := first_error(text, language)) else []
    skipped = _skipped(text, language)
    if skipped and language.name == "bash":  # Both must object, as this bash may be an old one.
        return [Fault(*error)] if (error := bash_error(text)) else []
    return skipped


def _skipped(text: str, language: Language) -> list[Fault]:
    return [Fault(*error) for error in ParsedText(text, language).errors()]


def _decoded(data: bytes, requested: str | None) -> str:
    encoding = Encoding.of(data, requested)
    return encoding.decode(data[len(encoding.bom) :])
