"""The fields of an operation and of the `plan` envelope, with their types.

`tools/list` does not show the envelope. Its `strict` is accepted, and every plan is strict.
"""

from typing import Annotated, Any, Required, TypedDict

from loom_tools.api.marks import Open


class Policy(TypedDict, total=False):
    ensure_final_newline: bool
    trim_trailing_whitespace: bool
    normalize_eol: Any


_Source = TypedDict("_Source", {"from": str}, total=False)


class _Target(TypedDict, total=False):
    op: Required[str]
    path: str


class Fields(_Target, _Source, Policy, total=False):
    """Those of every operation. Its row in `table` says which of them one takes."""

    to: str
    content: str
    force: bool
    update_imports: bool
    glob: str
    exclude: list[str]
    old: str
    new: str
    regex: bool
    replace_all: bool
    expect: int
    diff: str
    selector: str
    value: Any
    value_json: str
    heading: str
    before: str
    after: str
    bullet: str
    row: str
    name: str
    line: int
    pattern: str
    cell: Any
    cell_type: str
    encoding: str


Operations = list[Annotated[Fields, Open()]]


class Envelope(TypedDict, total=False):
    version: Any
    strict: bool
    write_policy: Policy
