import os
import random
import shutil

import pytest

from support.repos import commit, git, write

NAMES = "--- a/f\n+++ b/f\n"
LINES = ["", "a", "b", " c", "café", "-- x", "++ y", "@@ -1 +1 @@", "\\ z", "- ", "\f", "p\rq"]


def patch(diff):
    return {"op": "patch.apply", "diff": diff}


def text(chance, lines, end):
    joined = "".join(line + (end or chance.choice(["\n", "\r\n"])) for line in lines)
    return joined.rstrip("\r\n") if chance.random() < 0.2 else joined


def edited(chance, lines):
    lines = list(lines)
    for _ in range(chance.randrange(4)):
        at = chance.randint(0, len(lines))
        lines[at : at + chance.randrange(3)] = chance.choices(LINES, k=chance.randrange(3))
    return lines


def executables(folder, names):
    return {name for name in names if (folder / name).stat().st_mode & 0o100}


@pytest.mark.parametrize("seed", range(int(os.environ.get("PATCH_SEEDS", 8))))
def test_what_git_diff_prints_turns_the_old_tree_into_the_new(plan, project, tmp_path, seed):
    chance, context = random.Random(seed), seed % 4
    old, new = {}, {}
    for number in range(40):
        name = chance.choice(["f{}", "a/b {}", "é{}", 'q"{}', "t\t{}"]).format(number)
        lines = chance.choices([*LINES, *[f"only {number}"] * 6], k=chance.choice([0, 1, 5, 40]))
        # With no context, a diff cannot say that a file's line ends are meant to differ.
        end = chance.choice(["\n", "\r\n", None]) if context else "\n"
        bom = "\ufeff" * (chance.random() < 0.2)
        fate = chance.choice(["edit"] * 4 + ["create", "delete", "rename", "copy"])
        targets = {"delete": [], "rename": [f"new/{name}"], "copy": [name, f"{name}.2"]}
        if fate != "create":
            old[name] = (bom + text(chance, lines, end)).encode()
        for target in targets.get(fate, [name]):
            new[target] = (bom + text(chance, edited(chance, lines), end)).encode()

    repo = tmp_path / "repo"
    git(tmp_path, "init", "-q", "repo")
    commit(repo, old)
    git(repo, "rm", "-rq", ".")
    write(repo, new)
    for name in chance.sample(sorted(new), 4):
        (repo / name).chmod(0o755)
    git(repo, "add", "-A")
    git(repo, "diff", "--cached", "-C", f"-U{context}", f"--output={tmp_path / 'diff'}")
    shutil.rmtree(repo / ".git")

    write(project, old)
    plan(patch((tmp_path / "diff").read_bytes().decode()))
    assert plan.files() == new
    assert executables(project, new) == executables(repo, new)


@pytest.mark.parametrize(
    "diff",
    [
        NAMES + "@@ -40,3 +40,3 @@ moved\n a\n\n-b\n+B\n",
        NAMES + "@@\n-b\n+B",
        (NAMES + "@@ -4 +4 @@\n-b\n+B\n").replace("\n", "\r\n"),
        "--- f.orig\t2020-01-01\n+++ f\t2020-01-02\n@@ -4 +4 @@\n-b\n+B\n",
        "Subject: Fix\n---\n f | 2\n\n" + NAMES + "@@ -4 +4 @@\n-b\n+B\n-- \n2.40\n",
        "```diff\n" + NAMES + "@@ ... @@\n-b\n+B\n\n```\n",
    ],
)
def test_a_diff_in_another_common_shape_applies(plan, project, diff):
    write(project, {"f": "top\na\n\nb\n"})
    plan(patch(diff))
    assert plan.files() == {"f": b"top\na\n\nB\n"}


@pytest.mark.parametrize(
    ("kind", "diff", "said"),
    [
        ("no_match", NAMES + "@@ -2 +2 @@\n-    go()\n+x\n", "1 tab"),
        ("ambiguous", NAMES + "@@ -9 +9 @@\n-a\n+x\n", "line 1 and at line 3"),
        ("parse_error", NAMES + "@@ -1,2 +1,2 @@\n-a\n+x\n", "bare @@"),
        ("parse_error", NAMES + "@@\n-\tgo()\nunmarked\n+x\n", "must start with"),
        ("parse_error", "@@ -1 +1 @@\n-a\n+x\n", "--- a/FILE"),
        ("parse_error", "just words", "changes no file"),
        ("invalid_input", NAMES + "@@ -1 +1 @@\n-a\n+x\n" * 2, "overlaps"),
        ("already_exists", "--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+x\n", "already exists"),
        ("no_match", "--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", "holds more"),
        ("outside_project", "--- /dev/null\n+++ b/../x\n@@ -0,0 +1 @@\n+x\n", "outside"),
        ("binary", "diff --git a/f b/f\nindex 1..2\nBinary files a/f and b/f differ\n", "binary"),
        ("invalid_input", "diff --git a/l b/l\nnew file mode 120000\n", "a link"),
    ],
)
def test_a_diff_that_does_not_fit_is_refused(plan, project, kind, diff, said):
    write(project, {"f": "a\n\tgo()\na\n"})
    assert said in plan.refused(kind, patch(diff))
