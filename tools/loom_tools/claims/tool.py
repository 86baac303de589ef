"""The `claim` tool."""

import json
import os
from typing import Annotated, Literal

from loom_tools import AtLeast, Context, ToolError, os_errors, tool
from loom_tools.claims import baseline
from loom_tools.workspace.claims import store
from loom_tools.workspace.claims.scope import MOST_PATTERNS, patterns_of
from loom_tools.workspace.claims.store import Claim as Lease

_SECONDS = 900
_LONGEST_SECONDS = 24 * 60 * 60
_INTENT_LIMIT = 500
_SHOWN = 100


@tool(name="claim", destructive=False, takes_claim=True, paths=["paths"])
def Claim(
    ctx: Context,
    action: Literal["declare", "check", "renew", "release", "list"],
    paths: list[str] | None = None,
    intent: str = "",
    claim: str = "",
    seconds: Annotated[int, AtLeast(1)] = _SECONDS,
    cwd: str = "",
) -> str:
    """Reserve files against other assistants' writes. declare: paths (files, folders or globs),
    intent, seconds (the lease; each write renews it). check (what changed, and what strayed
    outside it), renew, release: claim."""
    ctx.workspace.require_root(cwd)
    with os_errors("Loom's record of claims"):
        if action == "declare":
            return _declare(ctx, paths or [], " ".join(intent.split()), seconds)
        if action == "list":
            return _list(ctx)
        held = _held(ctx, claim)
        if action == "release":
            store.release(ctx.workspace, held)
            return f"Released {held.id}."
        store.renew(ctx.workspace, held)
        if seconds not in (_SECONDS, held.seconds):
            ctx.note("seconds was ignored; declare the claim again for a lease of another length")
        if action == "check":
            return _check(ctx, held)
        return f"Renewed for {held.seconds} s.\nclaim: {held.id}"


def _declare(ctx: Context, paths: list[str], intent: str, seconds: int) -> str:
    workspace = ctx.workspace
    if not (paths and all(paths) and intent):
        raise ToolError('declare needs paths and intent: paths=["src/auth"], intent="Add login".')
    patterns = [
        each for path in paths[: MOST_PATTERNS + 1] for each in patterns_of(workspace, path)
    ]
    if len(patterns) > MOST_PATTERNS or len(intent) > _INTENT_LIMIT or seconds > _LONGEST_SECONDS:
        raise ToolError(
            f"A claim may have {MOST_PATTERNS} paths, an intent of {_INTENT_LIMIT} characters and "
            f"a lease of {_LONGEST_SECONDS:,} s. Claim folders or globs, and renew.",
            "too_large",
        )
    before = json.dumps(baseline.take(ctx))
    server = workspace.scratch.name.partition("-")[0]
    new = Lease(
        id=os.urandom(5).hex(),
        server=str(workspace.scratch),
        shared=workspace.shared,
        holder=f"{' '.join(ctx.client.split())[:60] or 'a client'} (Loom process {server})",
        intent=intent,
        root=str(workspace.root),
        paths=paths,
        patterns=patterns,
        seconds=seconds,
    )
    with store.exclusively(workspace) as others:
        for other in others:
            if not other.is_held_by(workspace) and any(map(other.meets, patterns)):
                raise ToolError(
                    f"That overlaps a claim on {other}. Claim other paths, or wait.", "claimed"
                )
        with open(store.file_of(workspace, new, "baseline"), "w") as file:
            file.write(before)
        store.add(workspace, new)
    unsure = (real for real, glob in patterns if not glob and not os.path.splitext(real)[1])
    if missing := next((real for real in unsure if not os.path.exists(real)), None):
        name = workspace.relative(missing)
        ctx.note(f"{name} does not exist, so it is claimed as a file; for a folder, claim {name}/")
    if new.shared:
        ctx.note(f'pass claim="{new.id}" with each write to these paths')
    ctx.facts["claim"] = new.id
    return f"Claimed for {seconds} s.\nclaim: {new.id}"


def _list(ctx: Context) -> str:
    workspace = ctx.workspace
    lines = [
        f"{f'yours, {each.id}' if each.is_held_by(workspace) else 'held'}: {each}"
        for each in store.covering(workspace, workspace.root)
    ]
    return "\n".join(lines) or "No claims."


def _held(ctx: Context, id: str) -> Lease:
    """The claim named, or the caller's only one."""
    held = [each for each in store.active(ctx.workspace) if each.is_held_by(ctx.workspace)]
    found = [each for each in held if id in ("", each.id)]
    if len(found) == 1:
        return found[0]
    if found:
        raise ToolError(f"Pass claim, one of: {', '.join(each.id for each in found)}.", "ambiguous")
    raise ToolError(
        f"You hold no claim{f' {id!r}' * bool(id)}. It may have expired or been released: "
        "declare it again, or pass its id as claim.",
        "not_found",
    )


def _check(ctx: Context, held: Lease) -> str:
    workspace = ctx.workspace
    if held.root != str(workspace.root):
        raise ToolError(f"That claim was made in {held.root}. Give that as cwd.", "outside_project")
    with open(store.file_of(workspace, held, "baseline")) as file:
        changes = baseline.changes(ctx, json.load(file))
    others = [other for other in store.active(workspace) if other.id != held.id]
    groups: dict[str, list[str]] = {"In scope": [], "Strayed": [], "Under other claims": []}
    for name, how in changes.items():
        path = str(workspace.root / name), ""
        if held.meets(path):
            groups["In scope"].append(f"  {how} {name}")
        elif other := next((other for other in others if other.meets(path)), None):
            groups["Under other claims"].append(f"  {how} {name} ({other.intent})")
        else:
            groups["Strayed"].append(f"  {how} {name}")
    sections = [
        "\n".join([f"{title}: {len(lines)}", *lines[:_SHOWN]]) for title, lines in groups.items()
    ]
    return "\n".join([*sections, f"claim: {held.id}"])
