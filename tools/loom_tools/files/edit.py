"""The `file_edit` tool."""

from loom_tools import Context, ToolError, tool
from loom_tools.annotators import FileUse, annotate
from loom_tools.files.matching import applied, replacements
from loom_tools.lsp.diagnostics_requests import Rewrite
from loom_tools.text import diff
from loom_tools.text.encoding import Encoding, decode_file, has_undecoded
from loom_tools.workspace.changeset.staging import changeset


@tool(name="file_edit", takes_claim=True, paths=["path"])
def FileEdit(
    ctx: Context,
    path: str,
    old_string: str,
    new_string: str,
    replace_all: bool = False,
    dry_run: bool = False,
    encoding: str | None = None,
) -> str:
    """Replace exact text in a file and return the diff. Line ends follow the file.

    Args:
        old_string: Literal text. It must occur once, unless replace_all.
    """
    if not old_string:
        raise ToolError("old_string is empty. Give the text to replace, or use file_write.")
    real = ctx.workspace.resolve(path, write=True)
    name = ctx.workspace.relative(real)
    with changeset(ctx.workspace, [real], tool="file_edit") as change:
        before = change.read(real)
        text, spelling = _decode(before, name, encoding)
        spelling.require_writable(new_string, "new_string")
        splices = replacements(
            text, old_string, new_string, name=name, called="old_string", replace_all=replace_all
        )
        if (edited := applied(text, splices, name)) == text:
            raise ToolError(
                "new_string is the same as old_string, line ends aside, so there is nothing to "
                "change."
            )
        after = spelling.encode(edited)
        change.write(real, after)
        change_id = None if dry_run else change.commit()

    shown, complete = diff.unified(name, text, splices)
    if len(splices) > 1:
        ctx.note(f"{len(splices):,} replacements")
    if not complete:
        ctx.note(f"the diff is cut after {diff.MAX_LINES} lines")
    if not encoding and not new_string.isascii() and has_undecoded(text):
        ctx.note(
            f"new_string is stored as {spelling.codec}, but other bytes of {name} are not valid "
            "in it; pass encoding if the file uses another"
        )
    rewrite = Rewrite(str(real), before, after, encoding, dry_run)
    annotate(ctx, FileUse(path, True, (name, before, after, encoding), rewrite))
    ctx.report_change(change_id)
    return shown


def _decode(data: bytes, name: str, requested: str | None) -> tuple[str, Encoding]:
    """Some legacy encodings spell one character in two ways, and would swap one for the other."""
    text, encoding = decode_file(data, name, requested)
    try:
        faithful = encoding.codec == "utf-8" or encoding.encode(text) == data
    except UnicodeEncodeError:
        faithful = False
    if not (faithful or text == ""):
        raise ToolError(
            f"Writing {name} back as {encoding.codec} would change bytes outside the edit. "
            "Check the encoding, or leave it out and edit only ASCII text."
        )
    return text, encoding
