"""Other people's language servers. `scripts/real-language-servers` installs them."""

import json
import os
import re
import shutil
import subprocess
from typing import NamedTuple

import psutil
import pytest

from loom import Server
from support.command import run_loom
from support.languages import ask, errors, files_that_use, nodes, write_files
from support.waiting import all_end, until
from support.wire import Wire

ROUNDS = int(os.environ.get("LANGUAGE_SERVER_ROUNDS", "5"))


class Sample(NamedTuple):
    """`library` defines `greet`, and `user` calls it. `spare` is in the build, and does not."""

    probe: list[str]
    library: str
    user: str
    spare: str
    files: dict[str, str]
    spare_calling: str
    new_signature: tuple[str, str]


SAMPLES = {
    "python": Sample(
        ["true"],
        "lib.py",
        "main.py",
        "spare.py",
        {
            "lib.py": "def greet(count: int) -> int:\n    return count\n",
            "main.py": "from lib import greet\n\ngreet(1)\n",
            "spare.py": "",
        },
        "import lib\n\nlib.greet(2)\n",
        ("count: int", "count: int, more: int"),
    ),
    "typescript": Sample(
        ["tsc", "--version"],
        "lib.ts",
        "main.ts",
        "spare.ts",
        {
            "tsconfig.json": "{}",
            "lib.ts": "export function greet(count: number) {\n  return count;\n}\n",
            "main.ts": 'import { greet } from "./lib";\n\ngreet(1);\n',
            "spare.ts": "export {};\n",
        },
        'import { greet } from "./lib";\n\ngreet(2);\n',
        ("count: number", "count: number, more: number"),
    ),
    "go": Sample(
        ["gopls", "version"],
        "lib.go",
        "main.go",
        "spare.go",
        {
            "go.mod": "module sample\n\ngo 1.21\n",
            "lib.go": "package main\n\nfunc greet(count int) int {\n\treturn count\n}\n",
            "main.go": "package main\n\nfunc main() {\n\tgreet(1)\n}\n",
            "spare.go": "package main\n",
        },
        "package main\n\nvar _ = greet(2)\n",
        ("count int", "count int, more int"),
    ),
    "rust": Sample(
        ["rust-analyzer", "--version"],
        "src/words.rs",
        "src/main.rs",
        "src/spare.rs",
        {
            "Cargo.toml": '[package]\nname = "sample"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/words.rs": "pub fn greet(count: i32) -> i32 {\n    count\n}\n",
            "src/main.rs": "mod spare;\nmod words;\n\nfn main() {\n    words::greet(1);\n}\n",
            "src/spare.rs": "",
        },
        "pub fn spare() {\n    crate::words::greet(2);\n}\n",
        ("count: i32", "count: i32, more: i32"),
    ),
    "c": Sample(
        ["clangd", "--version"],
        "lib.h",
        "main.c",
        "spare.c",
        {
            "lib.h": "static inline int greet(int count) {\n  return count;\n}\n",
            "main.c": '#include "lib.h"\n\nint main(void) {\n  return greet(1);\n}\n',
            "spare.c": "int spare;\n",
        },
        '#include "lib.h"\n\nint spare(void) {\n  return greet(2);\n}\n',
        ("int count", "int count, int more"),
    ),
}


def require(language):
    probe = SAMPLES[language].probe
    if shutil.which(probe[0]):
        done = subprocess.run(probe, capture_output=True, text=True)
        if not done.returncode and not (probe[0] == "tsc" and done.stdout < "Version 7"):
            return
    pytest.skip(f"needs {probe[0]}: run scripts/real-language-servers")


@pytest.fixture(params=SAMPLES)
def sample(request, repo):
    require(request.param)
    sample = SAMPLES[request.param]
    write_files(repo, sample.files)
    if request.param == "c":
        commands = [
            {"directory": str(repo), "file": name, "arguments": ["cc", "-c", name]}
            for name in (sample.user, sample.spare)
        ]
        (repo / "compile_commands.json").write_text(json.dumps(commands))
    if request.param == "rust":
        assert "rust-analyzer" in run_loom(repo, "trust", "--yes").stdout
    return sample


@pytest.mark.timeout(120 + 3 * ROUNDS)
def test_a_server_follows_outside_edits_and_leaves_nothing(sample, repo):
    library, user, spare = (repo / name for name in (sample.library, sample.user, sample.spare))
    before = sorted(repo.rglob("*"))
    with Server(project=repo).start() as running:
        for _ in range(ROUNDS):
            assert files_that_use(running, library, "greet") == {library.name, user.name}
            spare.write_text(sample.spare_calling)
            assert spare.name in files_that_use(running, library, "greet")
            spare.write_text(sample.files[sample.spare])
        for _ in range(ROUNDS):
            assert errors(running, user) == []
            library.write_text(sample.files[sample.library].replace(*sample.new_signature))
            assert errors(running, user) != []
            library.write_text(sample.files[sample.library])
        spare.write_text(sample.spare_calling)
        assert spare.name in files_that_use(running, library, "greet")
        spare.unlink()
        assert spare.name not in files_that_use(running, library, "greet")
        spare.touch()
        [node] = nodes(running.call("server_info")).values()
        pids = [child.pid for child in psutil.Process(node["pid"]).children(recursive=True)]
    assert node["restarts"] == 0
    all_end(pids)
    assert sorted(repo.rglob("*")) == before


@pytest.mark.timeout(240)
def test_a_server_answers_renames_and_checks_through_the_command(sample, repo, monkeypatch):
    monkeypatch.setenv("LOOM_DIAGNOSTICS", "1")
    with Wire(repo) as wire:

        def whole_answer():
            said = wire.call("code", action="callers", name="greet", path=sample.library)
            return re.search(r"resolved by [\w-]+$", said) and said

        assert f"{sample.user}:" in until(whole_answer, timeout=90)  # It may still be indexing.

        rename = {"op": "code.rename", "path": sample.library, "name": "greet", "to": "welcome"}
        wire.call("execute_plan", operations=[rename])
        for name in sample.library, sample.user:
            assert (repo / name).read_text() == sample.files[name].replace("greet", "welcome")

        old, new = sample.new_signature
        said = [wire.call("file_edit", path=sample.library, old_string=old, new_string=new)]

        def is_reported():
            said.append(wire.call("directory_list"))
            return re.search(rf"new\b.*: {sample.user}:\d+: error", "\n".join(said))

        until(is_reported, timeout=30)
        problems = wire.call("code", action="problems", path=sample.user)
    assert re.search(rf"{sample.user}:\d+: error", problems), problems


def test_rust_analyzer_knows_the_standard_library_and_runs_no_build_script_until_trusted(repo):
    require("rust")
    source = 'fn main() {\n    let text = String::from(env!("FROM_BUILD"));\n}\n'
    script = 'fn main() {\n    println!("cargo:rustc-env=FROM_BUILD=yes");\n}\n'
    write_files(repo, SAMPLES["rust"].files | {"src/main.rs": source, "build.rs": script})
    question = "call", "code", "action=type", "name=text", "path=src/main.rs", "line=2"
    refused = run_loom(repo, *question)
    assert "`loom trust`" in refused.stdout + refused.stderr
    run_loom(repo, "trust", "--yes")
    assert "text: String" in run_loom(repo, *question).stdout


def test_gopls_says_why_it_cannot_load_a_module_until_that_is_mended(loom, project):
    require("go")
    write_files(project, SAMPLES["go"].files | {"go.mod": "module sample\n\ngo 1.999\n"})
    question = "workspace/symbol", {"query": "greet"}
    until(lambda: "1.999" in ask(loom, "main.go", question).caveat, timeout=30)
    write_files(project, SAMPLES["go"].files)
    until(lambda: ask(loom, "main.go", question).state == "ready", timeout=30)


def test_clangd_without_a_compilation_database_says_what_it_lacks(loom, project):
    require("c")
    write_files(project, SAMPLES["c"].files)
    answers = ask(loom, project / "main.c", ("workspace/symbol", {"query": "greet"}))
    assert answers.state == "indexing" and "no compile_commands.json" in answers.caveat
