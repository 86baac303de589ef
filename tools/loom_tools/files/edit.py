"""The `file_edit` tool."""

from typing import NotRequired, TypedDict

from loom_tools import Context, ToolError, tool
from loom_tools.annotators import FileUse, annotate
from loom_tools.files.matching import applied, replacements
from loom_tools.lsp.diagnostics_requests import Rewrite
from loom_tools.text import diff
from loom_tools.text.encoding import decode_to_edit
from loom_tools.text.mixing import require_one_encoding, require_whole_characters
from loom_tools.workspace.changeset.staging import changeset

EDIT_LIMIT = 200


class Edit(TypedDict):
    old_string: str
    new_string: str
    replace_all: NotRequired[bool]


@tool(name="file_edit", takes_claim=True, paths=["path"])
def FileEdit(
    ctx: Context,
    path: str,
    old_string: str | None = None,
    new_string: str | None = None,
    replace_all: bool = False,
    dry_run: bool = False,
    encoding: str | None = None,
    edits: list[Edit] | None = None,
) -> str:
    """Replace exact text and return the diff. Line ends follow the file.

    Args:
        old_string: Must occur once, unless replace_all.
        edits: Several, in order.
    """
    wanted = _wanted(old_string, new_string, edits)
    real = ctx.workspace.resolve(path, write=True)
    name = ctx.workspace.relative(real)
    with changeset(ctx.workspace, [real], tool="file_edit") as change:
        before = change.read(real)
        text, spelling = decode_to_edit(before, name, encoding)
        is_assumed = not (encoding or spelling.bom)
        edited, count = text, 0
        for index, edit in enumerate(wanted):
            old, new = edit["old_string"], edit["new_string"]
            try:
                if not old:
                    raise ToolError(
                        "old_string is empty. Give the text to replace, or use file_write."
                    )
                spelling.require_writable(new, "new_string")
                every = edit.get("replace_all", replace_all)
                splices = replacements(
                    edited, old, new, name=name, called="old_string", replace_all=every
                )
                if is_assumed:
                    require_whole_characters(edited, splices, name)
                edited = applied(edited, splices, name)
            except ToolError as error:
                raise _blamed(error, index) if edits else error from None
            count += len(splices)
        if edited == text:
            raise ToolError(
                "new_string is the same as old_string, line ends aside, so there is nothing to "
                "change."
            )
        if is_assumed:
            require_one_encoding(text, edited, name)
        after = spelling.encode(edited)
        change.write(real, after)
        change_id = None if dry_run else change.commit()

    changes = diff.between(text, edited) if len(wanted) > 1 else splices
    shown, complete = diff.unified(name, text, changes)
    if count > 1:
        ctx.note(f"{count:,} replacements")
    if not complete:
        ctx.note(f"the diff is cut after {diff.MAX_LINES} lines")
    rewrite = Rewrite(str(real), before, after, encoding, dry_run)
    annotate(ctx, FileUse(path, True, (name, before, after, encoding), rewrite))
    ctx.report_change(change_id)
    return shown


def _wanted(old: str | None, new: str | None, edits: list[Edit] | None) -> list[Edit]:
    if not edits:
        if old is None or new is None:
            missing = "old_string" if old is None else "new_string"
            raise ToolError(f"{missing} is missing. Give old_string and new_string, or edits.")
        return [Edit(old_string=old, new_string=new)]
    if old or new:
        raise ToolError("Both edits and a single replacement were given. Put every one in edits.")
    if len(edits) > EDIT_LIMIT:
        raise ToolError(
            f"edits has {len(edits):,} items, and the limit is {EDIT_LIMIT}. Split the call.",
            "too_large",
        )
    return edits


def _blamed(error: ToolError, index: int) -> ToolError:
    order = ", on the text that the edits before it left" if index else ""
    said = f"edits[{index}] failed{order}, so nothing was changed. {error.message}"
    return ToolError(said, error.kind)
