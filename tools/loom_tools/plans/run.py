"""Carrying out a plan: check every operation, lock, stage in order, commit once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from loom_tools import Context, ToolError
from loom_tools.annotators import FileUse, annotate
from loom_tools.lsp.diagnostics_requests import Rewrite, before_commit
from loom_tools.memory.place import may_have_decisions
from loom_tools.plans import tidying
from loom_tools.plans.emptied import settle_folders
from loom_tools.plans.fields import Fields, Policy
from loom_tools.plans.leftovers import leftovers
from loom_tools.plans.rename_errors import ErrorCheck
from loom_tools.plans.rename_leftovers import rename_leftovers
from loom_tools.plans.report import report
from loom_tools.plans.stage import Stage
from loom_tools.plans.syntax_notes import edits_to_check
from loom_tools.plans.table import OPERATIONS, checked, usage
from loom_tools.plans.touched_files import TouchedFiles
from loom_tools.workspace.changeset.disk import WriteFailed
from loom_tools.workspace.changeset.record import is_file
from loom_tools.workspace.changeset.staging import changeset


def run(ctx: Context, operations: Sequence[Fields], policy: Policy, *, dry_run: bool) -> str:
    """The plan's diff."""
    tidying.line_end(policy)
    touched, steps = TouchedFiles(ctx), []
    for index, given in enumerate(operations):
        with _blaming(index, given):
            op = checked(given)
            touched.add(index, op, OPERATIONS[op["op"]].paths(op))
            steps.append(op)
    touched.add_emptied_folders()

    with changeset(ctx.workspace, touched.paths, tool="execute_plan") as change:
        stage = Stage(ctx, change, touched)
        while stage.step < len(steps):
            with _blaming(stage.step, steps[stage.step]):
                stage.step += _advance(stage, steps)
        stage.encoding = None
        tidying.enforce(stage, policy)
        settle_folders(stage)
        try:
            entries = change.entries()
            left = leftovers(stage)
            checks = [ErrorCheck(stage, kin) for kin in sorted(stage.renames.kins) if entries]
            room = max(ctx.budget.text - sum(map(ctx.budget.size, left)), ctx.budget.text // 2)
            share = room // 4 if stage.renames.kins else 0  # for leftovers, and again for errors
            said = rename_leftovers(stage, share)
            room -= 2 * share
            shown, cut = report(
                ctx.workspace, entries, stage.origins, ctx.budget, room, stage.encodings
            )
            # The annotator would repeat what a rename's own, longer check says.
            renamed = sum(stage.renames.kins, ())
            unchecked = [each for each in entries if not each.path.endswith(renamed)]
            if not dry_run:
                before_commit(ctx, unchecked)
            stage.require_time()
            change_id = None if dry_run else change.commit()
        except WriteFailed as error:
            index = _writer(stage, Path(error.path))
            raise _blamed(error, index, steps[index]) from error

    for note in [*stage.notes(), *left, *cut]:
        ctx.note(note)
    if not entries:
        return "The files are already as the plan would leave them. Nothing was written."
    for check in checks:
        said += check.notes(share // len(checks), is_written=not dry_run)
    shown += "".join(f"[loom] {line}\n" for line in said)  # They would overflow a call's notes.
    files = [each for each in entries if is_file(each.before) or is_file(each.after)]
    rewrites = {each.path: Rewrite.of(each, dry_run) for each in unchecked}
    edits = edits_to_check(stage, steps, files)
    if change_id and (stage.origins or stage.renames.symbols):
        _keep_decisions_attached(ctx, stage, [each.path for each in files if each.after])
    annotate(
        ctx,
        *(
            FileUse(
                ctx.workspace.relative(each.path),
                True,
                edits.get(each.path),
                rewrites.get(each.path),
            )
            for each in files
        ),
    )
    ctx.report_change(change_id)
    return shown


def _keep_decisions_attached(ctx: Context, stage: Stage, written: Sequence[str]) -> None:
    if may_have_decisions(ctx.workspace):
        from loom_tools.memory.own_renames import note_renames

        name = ctx.workspace.relative
        files = {name(stage.origins.get(path, path)): name(path) for path in written}
        note_renames(ctx.workspace, files, stage.renames.symbols)


def _advance(stage: Stage, steps: Sequence[Fields]) -> int:
    """Stage the next operation, or several at once, and return how many."""
    stage.require_time()
    op = steps[stage.step]
    stage.encoding = op.get("encoding")
    pair = [(each["op"], each.get("path")) for each in steps[stage.step : stage.step + 2]]
    if pair.count(("doc.set", op.get("path"))) == 2:
        from loom_tools.plans.batching import set_together

        if done := set_together(stage, steps[stage.step :]):
            return done
    OPERATIONS[op["op"]].run(stage, op)
    return 1


def _writer(stage: Stage, path: Path) -> int:
    """The last operation that staged this file, or a file in this folder."""
    return max(step for staged, step in stage.writers.items() if staged.is_relative_to(path))


@contextmanager
def _blaming(index: int, op: Fields) -> Iterator[None]:
    try:
        yield
    except ToolError as error:
        raise _blamed(error, index, op) from error


def _blamed(error: ToolError, index: int, op: Fields) -> ToolError:
    target = op.get("path") or op.get("from") or op.get("glob") or ""
    subject = f"{op['op'][:80]} {target[:200]}".strip()
    said = f"operations[{index}] ({subject}) failed, so nothing was changed. {error.message}"
    return ToolError(f"{said}\n{usage(op['op'])}".rstrip(), error.kind)
