"""The `execute_plan` tool."""

from collections.abc import Mapping
from typing import Annotated, Any

from loom_tools import Context, ToolError, tool
from loom_tools.api.marks import Holds
from loom_tools.plans.fields import Envelope, Operations

OPERATION_LIMIT = 1000


def _paths(arguments: Mapping[str, Any]) -> list[str]:
    """A glob or a diff is about the project, unless `cwd` names another."""
    fields = []
    for number, operation in enumerate(arguments.get("operations", [])):
        if operation.get("glob") or operation.get("diff"):
            return []
        keys = ("path", "from", "to") if operation["op"].startswith("file.") else ("path",)
        fields += [f"operations.{number}.{key}" for key in keys]
    return fields


@tool(name="execute_plan", takes_claim=True, paths=_paths)
def ExecutePlan(
    ctx: Context,
    operations: Operations,
    dry_run: bool = False,
    plan: Annotated[Envelope | None, Holds("operations")] = None,
    cwd: str = "",
) -> str:
    """Edit many files, all or nothing; returns the diff. Operations run in order. Each has op,
    path and:

    file.create, file.append, file.prepend: content. file.delete. file.rename, file.copy: to. force
    overwrites. The last three take folders too. file.rename: update_imports.

    replace: old, new, regex (RE2; \\1 expands), replace_all, expect (total count). glob and
    exclude, instead of path, replace every match.

    patch.apply: diff (unified or *** Begin Patch; no path).

    JSON, YAML, TOML: doc.set, doc.ensure (if absent), doc.append, doc.prepend, doc.merge: selector
    (a.b[0], a[name=x]), value (text) or value_json. doc.delete: selector. doc.move: selector, to.

    Markdown, with heading: md.replace_section, md.insert_after_heading, md.insert_after_section,
    md.insert_before_heading: content. md.move_section: before or after. md.upsert_bullet: bullet.
    md.table_append: row.

    notebook.replace, notebook.insert, notebook.delete: cell (index or id), content, cell_type.

    tidy.fix: ensure_final_newline, trim_trailing_whitespace, normalize_eol (lf, crlf).

    code.replace: name (Class.method), content (its whole definition). code.insert: content, before
    or after (a name). code.rename: name, to, line (if ambiguous); renames its uses and overrides
    too. code.rewrite: pattern (f($A, $$$REST)), new, glob, exclude, expect; by syntax alone. These
    refuse new syntax errors.
    """
    from loom_tools.plans.run import run

    ctx.workspace.require_root(cwd)
    plan = plan or {}
    if plan.get("version", 1) not in (1, "1", "1.0", ""):
        raise ToolError("plan.version must be 1. Leave it out, or pass operations alone.")
    if not operations:
        raise ToolError(
            'operations is empty. Give one or more, such as {"op": "file.create", '
            '"path": "a.txt", "content": "text\\n"}.'
        )
    if len(operations) > OPERATION_LIMIT:
        raise ToolError(
            f"The plan has {len(operations):,} operations, and the limit is {OPERATION_LIMIT:,}. "
            "Split it, or cover many files with one glob.",
            "too_large",
        )
    if plan.get("strict") is False:
        ctx.note("strict=false has no effect: a plan is always all or nothing")
    return run(ctx, operations, plan.get("write_policy", {}), dry_run=dry_run)
