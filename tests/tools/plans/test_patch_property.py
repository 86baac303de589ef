"""A patch in any form, whole or damaged, gives the intended file or an error.

The patches are written from a list of edits, so the intended file owes nothing to Loom's reading.
"""

import contextlib
import os
import random
import re
from collections import Counter

import pytest

from loom_tools import ToolError
from support.repos import commit, git, write

STATEMENTS = ["        x += 1", "        x += 1", "        log(x)", "        return x", ""]
HEADERS = ["numbers", "numbers and hint", "bare", "dots", "name", "closed name", "stacked"]
DAMAGES = [None, None, "cut", "counts", "blanks", "moved", "unmarked"]
FORMS = {
    "envelope": (["*** Begin Patch", "*** Update File: m.py"], ["*** End Patch"]),
    "fenced": (["```diff", "--- a/m.py", "+++ b/m.py"], ["```"]),
    "wrapped": (["*** Begin Patch", "--- a/m.py", "+++ b/m.py"], ["*** End Patch"]),
    "closed": (["--- a/m.py", "+++ b/m.py"], ["```"]),
    "unified": (["--- a/m.py", "+++ b/m.py"], []),
}
LOOKALIKES = ["1000000", "deadbeef x", "Subject: x", "commit abc1234", "Done.", "```", "EOF"]


def program(chance):
    """Repetitive lines, each with the class and the method that it is in."""
    rows = []
    for owner in chance.sample(["class A:", "class AB:", "class B(A):"], chance.randint(1, 3)):
        rows.append((owner, [owner]))
        for name in chance.sample(["m", "mm", "n"], chance.randint(1, 3)):
            method = f"    def {name}(x):"
            body = ["        pass", *chance.choices(STATEMENTS, k=chance.randrange(5))]
            rows += [(line, [owner, method]) for line in [method, *body]]
    return [line for line, _ in rows], [place for _, place in rows]


def edits(chance, old):
    """Hunks that do not touch, as (start, stop, marked lines)."""
    hunks, done = [], 0
    for at in sorted(chance.sample(range(len(old)), chance.randint(1, 3))):
        removed = chance.randrange(2)
        added = [f"        new({at})", *chance.choices(STATEMENTS, k=chance.randrange(3))]
        added = added[: chance.randint(1 - removed, 3)]
        start = max(0, at - chance.randrange(4))
        stop = min(len(old), at + removed + chance.randrange(4))
        if start >= done:
            parts = [old[start:at], old[at : at + removed], added, old[at + removed : stop]]
            marked = [
                mark + line for mark, part in zip(" -+ ", parts, strict=True) for line in part
            ]
            hunks.append((start, stop, marked))
            done = stop + 1
    return hunks


def applied(old, hunks):
    new = list(old)
    for start, stop, marked in reversed(hunks):
        new[start:stop] = [line[1:] for line in marked if line[0] != "-"]
    return new


def header(chance, style, hunk, place, damage):
    start, stop, marked = hunk
    counts = [stop - start, sum(line[0] != "-" for line in marked)]
    first = start + bool(counts[0]) + 1000 * (damage == "moved")
    if damage == "counts":
        counts = [max(0, count + chance.randint(-2, 2)) for count in counts]
    numbers = f"@@ -{first},{counts[0]} +{first},{counts[1]} @@"
    return {
        "numbers": [numbers],
        "numbers and hint": [f"{numbers} {place[0]}"],
        "bare": ["@@"],
        "dots": ["@@ ... @@"],
        "name": [f"@@ {place[-1]}"],
        "closed name": [f"@@ {place[-1].strip()} @@"],
        "stacked": [f"@@ {line.partition('(')[0].rstrip(':')}" for line in place],
    }[style]


def written(chance, form, style, damage, hunks, places):
    """The patch, and the lengths at which a unified diff with counts looks whole."""
    lines = list(FORMS[form][0])
    whole = []
    for hunk in hunks:
        lines += header(chance, style, hunk, places[hunk[0]], damage)
        lines += ["" if line == " " and damage == "blanks" else line for line in hunk[2]]
        whole.append(len(lines))
        if form == "envelope" and hunk[1] == len(places) and chance.random() < 0.5:
            lines.append("*** End of File")
    if damage == "unmarked":
        lines[whole[-1] : whole[-1]] = [chance.choice(LOOKALIKES), "+        more()"]
    return lines + FORMS[form][1], whole


@pytest.mark.long_after_first
@pytest.mark.parametrize("seed", range(int(os.environ.get("PATCH_SEEDS", 3))))
def test_a_patch_gives_the_intended_file_or_an_error(plan, project, seed):
    chance, outcomes = random.Random(seed), Counter()
    for _ in range(250):
        form = chance.choice(list(FORMS))
        style, damage = chance.choice(HEADERS), chance.choice(DAMAGES)
        old, places = program(chance)
        hunks = edits(chance, old)
        new = applied(old, hunks)
        lines, whole = written(chance, form, style, damage, hunks, places)
        if damage == "cut":
            kept = chance.randrange(1, len(lines))
            counted, unopened = "numbers" in style, form in ("unified", "closed")
            if (kept in whole and counted and form != "envelope") or (unopened and not counted):
                continue  # what is left is a right patch for another change
            new = applied(old, hunks[: 1 + sum(end < kept for end in whole)])
            lines = lines[:kept]
        diff = "".join(line + "\n" for line in lines).replace("\n", chance.choice(["\n", "\r\n"]))

        end, bom = chance.choice(["\n", "\r\n"]), chance.choice(["", "\ufeff"])
        unended = form == "envelope" and old[-1] and new[-1] and chance.random() < 0.3
        before, after = (
            (bom + end.join(text) + end * (not unended)).encode() for text in (old, new)
        )
        (project / "m.py").write_bytes(before)
        try:
            plan({"op": "patch.apply", "diff": diff})
        except ToolError:
            assert damage not in (None, "blanks") or "numbers" not in style, (before, diff)
            assert plan.files() == {"m.py": before}
        else:
            assert damage != "unmarked", (before, diff)
            assert damage != "cut" or unopened, (before, diff)
            assert plan.files() == {"m.py": after}, (before, diff)
            outcomes[form] += 1
            outcomes[style] += 1
            outcomes[damage] += 1
    assert outcomes.keys() >= {*FORMS, *HEADERS, *DAMAGES} - {"cut", "unmarked"}


@pytest.mark.parametrize("seed", range(int(os.environ.get("PATCH_SEEDS", 3))))
def test_gits_diff_survives_a_shift_and_a_miscount_but_not_a_cut(plan, project, tmp_path, seed):
    chance, repo = random.Random(seed), tmp_path / "repo"
    shapes = ["def f{}():", "@mark({}", "# {}", ".. note {}", "x{} = 1", *["    y{}", "  z{}"] * 3]
    old = {
        f"f{file}": [chance.choice(shapes).format(at) + "\n" for at in range(30)]
        for file in range(30)
    }
    new = {name: list(lines) for name, lines in old.items()}
    for lines in new.values():
        for at in chance.sample(range(10, 30), 2):
            lines[at] = f"    changed({at})\n"
    git(tmp_path, "init", "-q", "repo")
    commit(repo, {name: "".join(lines) for name, lines in old.items()})
    write(repo, {name: "".join(lines) for name, lines in new.items()})
    diffs = git(repo, "diff", f"-U{seed % 3 + 1}").split("diff --git ")[1:]
    assert len(diffs) == len(old)

    def result(name, diff):
        write(project, {name: "".join(["\n", *old[name]])})
        with contextlib.suppress(ToolError):
            plan({"op": "patch.apply", "diff": diff})
        return (project / name).read_text().splitlines(keepends=True)[1:]

    for diff in diffs:
        name, diff = diff.split()[0][2:], "diff --git " + diff
        assert result(name, diff) == new[name], diff
        too_high = re.sub(r"(?<=,)\d+(?= [+@])", lambda count: str(int(count[0]) + 1), diff)
        if old[name][-5:] == new[name][-5:]:
            assert result(name, too_high) == new[name], too_high
        lines = diff.splitlines(keepends=True)
        last_header = max(at for at, line in enumerate(lines) if line.startswith("@@"))
        cut = "".join(lines[: chance.randrange(last_header + 1, len(lines))])
        assert result(name, cut) in (old[name], new[name]), cut
        below = re.sub(r"(?m)(?<= @@).*", " def last():", diff)
        old[name].append("def last():\n")
        assert result(name, below) == old[name], below
