"""Generated searches, with and without the index, while the project changes at random."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from random import Random

import pytest

from loom_tools import Workspace
from loom_tools.workspace.globs import compile_glob, select
from support.repos import commit

pytestmark = pytest.mark.slow

SEEDS = int(os.environ.get("INDEX_SEEDS", 2))
WORDS = ["alpha", "Beta", "GAMMA", "a_b", "x", "kelvin", "\u212aelvin", "日本語です"]
WORDS += ["délta", "ÉCOLE", "Straße", "σοφός", "ΣΟΦΌΣ"]
FOLDERS = ["", "", "a", "a/b", "a/b/c", "a.d", "build", "build/out", "日本"]
FILES = ["f.py", "g.py", "h.txt", "i.log", "é.c", ".hidden", ".env", ".gitkeep", "b"]
RULES = ["*.log", "build/", "!i.log", "/f.py", "b", "*", "!*/", "!*.py", "c/", "a/*"]
GLOBS = ["*", "*.py", "*.{c,txt}", "a/**", "**/b/*.py", "!*.py", "*.py,*.c", "f.*", ".*", "b"]


def text(random):
    lines = [" ".join(random.choices(WORDS, k=2)) for _ in range(random.randrange(3))]
    encoding = random.choice(["utf-8"] * 6 + ["utf-8-sig", "utf-16", "latin-1"])
    data = random.choice(["\n", "\r\n"]).join(lines).encode(encoding, "replace")
    return data + random.choice([b""] * 9 + [b"\0alpha"])


def pattern(random, depth=2):
    word = random.choice(WORDS)
    if not depth:
        return random.choice([word, word, word[1:], word.swapcase(), word[:2] + "." + word[3:]])
    shape = random.choice(
        ["{}", "{} {}", "(?:{}|{})", "({} )?{}", "{}.*{}", "(?i:{})", r"\b{}", "({})+", "[a-zé]{}"]
    )
    return shape.format(pattern(random, depth - 1), pattern(random, depth - 1))


def disturb(random, root):
    """One change. Many cannot be made, since a file is where a folder would be, or the like."""
    folder, other = root / random.choice(FOLDERS), root / random.choice(FOLDERS[2:])
    files = sorted(p for p in root.rglob("*") if ".git" not in p.parts and not p.is_dir())
    new, old = folder / random.choice(FILES), random.choice(files or [root / "f.py"])

    def git(*arguments):
        subprocess.run(["git", *arguments], cwd=root, capture_output=True)

    def replace():
        (folder / "temporary").write_bytes(text(random))
        (folder / "temporary").replace(old)

    def set_rules():
        rules = "\n".join(random.sample(RULES, random.randrange(3)))
        places = [folder / ".gitignore", folder / ".ignore", root / ".git/info/exclude"]
        random.choice(places).write_text(rules)

    changes = [
        *[lambda: new.write_bytes(text(random))] * 8,
        *[lambda: old.write_bytes(text(random))] * 3,
        replace,
        set_rules,
        old.unlink,
        lambda: old.rename(new),
        lambda: os.utime(old, (1, random.randrange(3))),
        lambda: os.link(old, new),
        lambda: new.symlink_to(old),
        lambda: other.symlink_to(folder),
        lambda: other.rename(root / random.choice(FOLDERS[2:])),
        lambda: shutil.rmtree(other),
        lambda: git("add", "--force", str(old)),
        lambda: git("rm", "--cached", "--force", str(old)),
    ]
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        random.choice(changes)()


@pytest.mark.long_after_first
@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_index_never_changes_an_answer_under_random_writes(repo, open_index, freshness, seed):
    random = Random(f"{freshness} {seed}")
    commit(
        repo,
        {f"{place}/{name}".lstrip("/"): text(random) for place in FOLDERS for name in FILES[:3]},
    )
    indexed = open_index(freshness).build()
    with_hits = narrowed = 0
    for _ in range(25):
        for _ in range(random.randrange(6)):
            disturb(random, repo)
        if random.random() < 0.05:
            indexed = open_index(freshness)
        if random.random() < 0.6:
            indexed.build()
        for _ in range(3):
            where = {"path": random.choice(FOLDERS + [""] * 9) or "."}
            where["include_ignored"] = random.random() < 0.1
            found = indexed.search(
                pattern(random, random.randrange(3)),
                ignore_case=random.random() < 0.3,
                glob=random.choice(GLOBS + [None] * 20),
                **where,
            )
            with_hits += not found.startswith(("No ", "error"))
            everything = indexed.index.status()["files"]
            narrowed += 0 < len(indexed.answer.get("names", ())) < everything / 2
        indexed.find(random.choice(GLOBS), limit=random.choice([2, 200]), offset=seed % 2, **where)
        indexed.find("*")
    assert with_hits >= 5 and narrowed >= 5


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_change_is_lost_by_coming_during_a_refresh(repo, open_index, freshness, seed):
    random = Random(f"during {freshness} {seed}")
    indexed = open_index(freshness)

    def storm():
        for _ in range(30):
            disturb(random, repo)

    for _ in range(4):
        with ThreadPoolExecutor() as pool:
            writer = pool.submit(storm)
            while not writer.done():
                indexed.index.answer("", None, False)
        writer.result()
        indexed.find("*")
        assert "names" in indexed.answer
        indexed.build().search("alpha|beta|gamma|日本語", ignore_case=True)


def test_the_short_cuts_of_select_agree_with_the_glob(project):
    random, workspace = Random(0), Workspace(str(project), state="", scratch="")
    parts = [
        "*",
        "*",
        "**/",
        "?",
        "ab",
        ".py",
        ".",
        "/",
        "{py,c}",
        "[ab]",
        "[",
        "}",
        ",",
        "!",
        "./",
    ]
    stems = ["ab", ".py", "ab.py", "a.c", "a.{py,c}", "[ab]", "a.", "ab,ab", "abab.py"]
    names = [f"{folder}{stem}" for folder in ("", "ab/", "ab/.py/", "[ab]/") for stem in stems]
    for _ in range(1500):
        glob = "".join(random.choices(parts, k=random.randint(1, 4)))
        if not glob.lstrip("!").startswith("/") and ".." not in glob and ",/" not in glob:
            expected = list(filter(compile_glob(workspace, glob, project), names))
            assert select(workspace, glob, project, names) == expected, glob


def test_the_groups_by_extension_leave_out_no_match(repo, open_index):
    random = Random(0)
    parts = ["*", "*", "**/", "?", "ab", ".py", ".py", ".", "/", ".{py,c}", "[ab]", "[", "{", ","]
    stems = ["ab", "b.py", "ab.py", "ab.py\n", "a.c", "a.{py,c}", "[ab]", "a.", "ab,ab", "{.py"]
    names = [f"{folder}{stem}" for folder in ("", "d/", "d/.py/") for stem in stems]
    commit(repo, dict.fromkeys(names, ""))
    indexed, found = open_index(), 0
    for _ in range(300):
        if random.random() < 0.3:
            (path := repo / random.choice(names)).touch()
            random.choice([path.unlink, partial(os.utime, path, (0, random.randrange(3)))])()
        glob = "".join(random.choices(parts, k=random.randint(1, 3)))
        found += not indexed.find(glob, limit=random.choice([2, 200])).startswith(("No ", "error"))
    assert found > 60
