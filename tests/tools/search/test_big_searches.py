"""The short cuts of a big search change its speed and nothing else."""

import math
import os
import random
import subprocess
import sys
from contextlib import suppress

import pytest

from loom_tools import ToolError, Workspace
from loom_tools.finding.blocks import Binary
from loom_tools.finding.vetting import vet
from loom_tools.search.content import ContentSearch
from loom_tools.search.files import FileSearch
from loom_tools.search.scan import scan
from loom_tools.search.sieve import Sieve
from loom_tools.system import parallel_filter as helpers
from loom_tools.workspace import survey, walk
from support.odd_searches import some_content, some_pattern

pytestmark = pytest.mark.slow


def plant(root, files):
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)


def workspace(root, deny=""):
    return Workspace(str(root.resolve()), state="/unused", scratch="/unused", deny=deny)


def has_hit(file, pattern):
    with suppress(Binary):
        return any(scan(file, pattern, math.inf))
    return False


def test_the_sieve_keeps_every_file_with_a_hit(tmp_path):
    rng = random.Random(0)
    files = {str(n): some_content(rng) for n in range(60)} | {"empty": b"", "end": b"a\r\nb"}
    plant(tmp_path, files)
    space = workspace(tmp_path)
    rejected = 0
    for source in ["(?-m)^b", "a$", r"a\r", "", *(some_pattern(rng) for _ in range(300))]:
        options = {"literal": False, "ignore_case": rng.random() < 0.4}
        try:
            sieve = Sieve(space, source, math.inf, **options)
        except ToolError:
            continue
        hits = {file.name for file in vet(space, files) if has_hit(file, sieve.pattern)}
        kept = set(sieve.keep(files, rng.random() < 0.5))
        assert hits <= kept, (source, options)
        rejected += len(files) - len(kept)
    assert rejected > 5000


def test_the_sieve_drops_secrets_and_keeps_what_it_had_no_time_for(tmp_path):
    plant(tmp_path, {"plain": b"hay\n", "secret": b"needle\n"})
    os.link(tmp_path / "secret", tmp_path / "alias")
    sieve = Sieve(workspace(tmp_path, "secret"), "needle", 0, literal=False, ignore_case=False)
    assert list(sieve.keep(["alias", "plain", "secret"], True)) == ["plain"]


SIFTING = """
import os, signal
from loom_tools.system import parallel_filter as helpers

helpers.ALONE_SECONDS, helpers.usable_cores = 0, lambda: 3
names, owner = [str(n) for n in range(1000)], os.getpid()

def sevens(batch):
    return [name for name in batch if "7" in name]

def no_child_is_left():
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return True
"""
CLAIMS = {
    "helpers do the work": """
        def keep(batch, thorough):
            if not thorough:
                mine.extend(batch)
                os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)
            return sevens(batch)
        mine = []
        assert list(helpers.sift(names, keep)) == ["0", *sevens(names)]
        assert len(mine) < 100
    """,
    "helpers are killed": """
        def keep(batch, thorough):
            if thorough:
                os.kill(os.getpid(), signal.SIGKILL)
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)
            return sevens(batch)
        assert list(helpers.sift(names, keep)) == ["0", *sevens(names)]
    """,
    "helpers hang and the caller stops early": """
        stream = helpers.sift(names, lambda batch, idle: signal.pause() if idle else sevens(batch))
        assert [next(stream), next(stream)] == ["0", "7"]
        assert not no_child_is_left()
        stream.close()
    """,
    "the process has a thread": """
        import threading
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        stream = helpers.sift(names, lambda batch, _: sevens(batch))
        assert [next(stream), next(stream)] == ["0", "7"]
    """,
}


@pytest.mark.skipif(not hasattr(os, "waitid"), reason="needs os.waitid")
@pytest.mark.parametrize("case", CLAIMS)
def test_names_come_in_order_and_no_helper_is_left(case):
    script = f"{SIFTING}\nif True:{CLAIMS[case]}\nassert no_child_is_left()"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=30)
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("paging", [{}, {"limit": 5, "offset": 20}, {"files_only": True}])
def test_a_sieved_search_gives_the_same_page(paging, tmp_path, direct, monkeypatch):
    rng, root = random.Random(1), tmp_path.resolve() / "tree"
    plant(root, {f"{n % 7}/{n}": some_content(rng) for n in range(300)})
    pages = []
    for seconds in math.inf, 0:
        monkeypatch.setattr(helpers, "ALONE_SECONDS", seconds)
        pages.append(direct(ContentSearch, root, pattern=r"\w*abc", context=1, **paging))
    assert pages[0] == pages[1]
    assert len(pages[0].splitlines()) > 5


@pytest.mark.parametrize("seed", range(8))
def test_a_surveyed_tree_lists_the_same_files(seed, tmp_path, direct, monkeypatch):
    rng, root = random.Random(seed), tmp_path.resolve() / "tree"

    def some_files(count):
        folders = ["a", "b", "build", "[c] ", "d*"]
        return {
            "/".join([*rng.choices(folders, k=rng.randint(0, 3)), f"{rng.random()}{end}"]): b"x"
            for end in rng.choices([".py", ".log"], k=count)
        }

    tracked = {"a/b/swapped": b"x", "a/linked/f": b"x", "a/gone": b"x", ".gitignore": b"*.log\n"}
    plant(root, some_files(80) | tracked | {"a/.ignore": b"build/\n!*.log\n", "a/build/f": b"x"})
    subprocess.run("git init -q && git add -f .", shell=True, cwd=root, check=True)
    if seed:
        (root / "a/gone").unlink()
        (root / "a/b/swapped").unlink()
        (root / "a/linked").rename(root / "moved")
        (root / "a/linked").symlink_to(root / "moved")
        plant(root, some_files(2 * seed) | {"a/b/swapped/f": b"x"})
    monkeypatch.setattr(survey, "_TRIAL", 1 if seed == 7 else 100)
    for path in ".", "a", "a/build":
        listings = []
        for small in 10**6, 2:
            monkeypatch.setattr(walk, "SMALL", small)
            listings.append(direct(FileSearch, root, pattern="*", path=path))
        assert listings[0] == listings[1]
