"""The `doc_get` and `doc_set` tools.

A file to set must exist, and may be empty. A value that is too long to show is cut, and is still
JSON.
"""

from typing import Any

from loom_tools import Context, ToolError, tool
from loom_tools.annotators import FileUse, annotate
from loom_tools.documents import operations
from loom_tools.documents.excerpt import closed_start
from loom_tools.documents.format import SIZE_LIMIT
from loom_tools.documents.loading import require_size
from loom_tools.documents.places import listed
from loom_tools.documents.values import MISSING, json_pieces
from loom_tools.text.diff import difference
from loom_tools.text.encoding import (
    UNDECODED,
    decode_file,
    decode_to_edit,
    has_undecoded,
    printable,
)
from loom_tools.text.mixing import require_one_encoding
from loom_tools.workspace.changeset import seen
from loom_tools.workspace.changeset.staging import changeset
from loom_tools.workspace.lookalikes import path_errors
from loom_tools.workspace.regular import open_regular


@tool(name="doc_get", read_only=True, paths=["path"])
def DocGet(ctx: Context, path: str, selector: str = "", encoding: str | None = None) -> str:
    """Read a value from JSON, JSON5, JSONL, YAML, TOML or front matter, as JSON.

    Args:
        selector: a.b, a[0], a[-1], a[*], a[name=api], a["dotted.key"]. Default: all.
    """
    real = ctx.workspace.resolve(path)
    name = ctx.workspace.relative(real)
    with path_errors(ctx.workspace, real), open_regular(real, name)[0] as file:
        data = file.read(SIZE_LIMIT + 1)
    require_size(len(data), name)
    source, spelling = decode_file(data, name, encoding)
    undecoded = f"some bytes of {name} are not {spelling.codec}, and show as \ufffd; pass encoding"
    try:
        value = operations.get(source, name, selector, note=ctx.note)
    except ToolError as error:
        if error.kind == "no_match" and has_undecoded(source):
            raise ToolError(
                printable(error.message), error.kind, advice=f"Note that {undecoded}."
            ) from error
        raise
    seen.keep(ctx.workspace, real, seen.Mark.of(data))
    annotate(ctx, FileUse(path))

    pieces, length = [], 0
    for piece in json_pieces(value):
        pieces.append(piece)
        length += len(piece)
        if length > ctx.budget.text:  # No character is smaller than 1.
            break
    text = "".join(pieces)
    if ctx.budget.size(text) > ctx.budget.text:
        text = closed_start(json_pieces(value), ctx.budget)
        ctx.note(f"cut after {len(text):,} characters; {_smaller(value)}")
    if has_undecoded(text) and has_undecoded(source):
        ctx.note(undecoded)
        text = printable(text)
    # What is left was an escape in the file, of half a pair.
    return text.encode(errors="backslashreplace").decode()


def _smaller(value: Any) -> str:
    if isinstance(value, dict):
        return f"select one of its keys: {listed(value, '')[:1500]}"
    if isinstance(value, list):
        return f"select among its {len(value):,} items"
    return "use file_read or content_search for the rest"


@tool(name="doc_set", idempotent=True, takes_claim=True, paths=["path"])
def DocSet(
    ctx: Context,
    path: str,
    selector: str,
    value: Any = MISSING,
    value_json: str | None = None,
    dry_run: bool = False,
    encoding: str | None = None,
) -> str:
    """Set a value in JSON, YAML, TOML or front matter, keeping comments and layout. Makes parents.

    Args:
        selector: a.b, a[0], a[-1], a[*], a[name=api], a["dotted.key"]
        value: A string, stored as one.
        value_json: Instead of value, any JSON: 8080, true, null, [1].
    """
    real = ctx.workspace.resolve(path, write=True)
    name = ctx.workspace.relative(real)
    notes: list[str] = []
    with changeset(ctx.workspace, [real], tool="doc_set") as change:
        old = change.read(real)
        require_size(len(old), name)
        text, spelling = decode_to_edit(old, name, encoding)
        edited = operations.apply(
            text, name, "set", selector, value=value, value_json=value_json, note=notes.append
        )
        if not (encoding or spelling.bom):
            require_one_encoding(text, edited, name)
        elif encoding:
            spelling.require_writable(UNDECODED.sub("", edited), "The value")
        new = spelling.encode(edited)
        change.write(real, new)
        change_id = None if dry_run else change.commit()

    ctx.notes += notes
    annotate(ctx, FileUse(path, written=new != old))
    if change_id or dry_run:
        ctx.report_change(change_id)
    return difference(name, old, new) or f"{name} already holds that value. Nothing was written."
