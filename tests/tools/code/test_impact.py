import re

import pytest

from support.repos import commit, write

STORE = "def load(): ...\n\ndef save(): ...\n"


def users(said):
    return sorted(re.findall(r"(?m)^  (\S+?):\d+:", said))


@pytest.mark.parametrize(
    ("target", "text", "importers", "others"),
    [
        (
            "src/app/json.py",
            STORE,
            {
                "src/app/a.py": "from . import (other,  # why\n json as j)",
                "src/app/deep/b.py": "from ..json import load",
                "c.py": "import os, app.json",
                "d.py": "def f():\n    from app import json",
            },
            {"src/app/__init__.py": "", "e.py": "import json", "f.py": "from web.json import x"},
        ),
        (
            "app/__init__.py",
            STORE,
            {"app/a.py": "from . import load", "b.py": "import app"},
            {"c.py": "app = 'import app'"},
        ),
        (
            "src/store/index.ts",
            "export function load() {}",
            {
                "src/a.tsx": "import { load } from './store'",
                "src/b.js": "const s = require('./store/index.js')",
                "src/c.ts": "export * from '@/store'",
                "src/store/d.ts": "await import('.')",
            },
            {"e.ts": "import s from './store'", "f.py": "import store"},
        ),
        (
            "internal/store/db.go",
            "package store\nfunc Load() {}",
            {
                "main.go": 'package main\nimport s "example.com/app/internal/store"',
                "internal/store/more.go": "package store\nfunc f() { Load() }",
            },
            {"other.go": "package main\n// store\nfunc f() { Load() }"},
        ),
        (
            "src/fmt.rs",
            "pub fn load() {}",
            {
                "src/lib.rs": "pub mod fmt;",
                "src/a.rs": "use crate::{b::{c, d}, fmt::load};",
                "src/b.rs": "fn f() { crate::fmt::load() }",
            },
            {"src/c.rs": "use std::fmt;"},
        ),
        (
            "a/Store.java",
            "class Store {}",
            {"a/B.java": "class B { Store s; }", "c/C.java": "import a.Store;"},
            {"a/D.java": "class D { /* Store */ }"},
        ),
        (
            "src/store.c",
            "void load(void) {}",
            {"src/a.c": '#include "store.h"', "b.cpp": "#include <src/store.h>"},
            {"c.c": '#include "restore.h"'},
        ),
        (
            "lib/store.ex",
            "defmodule App.Store do\nend",
            {"lib/a.ex": "alias App.{Store, Web}", "lib/b.ex": "App.Store.load()"},
            {"lib/c.ex": "App.StoreRoom.load()"},
        ),
    ],
)
def test_a_files_users_are_those_that_import_it(code, project, target, text, importers, others):
    write(project, {target: text, **importers, **others})
    assert users(code("impact", path=target)) == sorted(importers)


def test_one_answer_holds_users_tests_history_decisions_and_claims(repo, loom):
    commit(repo, {"store.py": STORE, "docs.md": "1", "a.py": "load()\nload()", "b.py": "save()"})
    commit(repo, {"store.py": STORE + "#", "docs.md": "2", "tests/test_a.py": "store.load()"})
    loom.call("decision_log", node_type="decision", title="Lazy", files=["store.py::load"])
    loom.call("claim", action="declare", paths=["*.py"], intent="Add a cache")
    said = loom.call("code", action="impact", name="load")
    assert said.startswith(
        "store.py:1-1 function load\n"
        "Used by (1 file):\n  a.py:1:load() [and 1 more] [unresolved]\n"
        "Tests (1 file):\n  tests/test_a.py:1:store.load() [unresolved]\n"
        "Changes with (4 files):\n  docs.md: 2 of 2 commits\n"
    )
    assert re.search(r"Decisions \(1\):\n  decision \w+ on load: Lazy\n", said)
    assert re.search(r"Claims \(1\):\n  .*Add a cache\n", said)


def test_a_long_list_gives_its_total(code, project):
    write(project, {"store.py": STORE} | {f"m{n}.py": "import store" for n in range(40)})
    said = code("impact", path="store.py")
    assert "Used by (15 of 40 files):" in said
    assert "git gave no history" in said


def test_history_leaves_out_sweeps_secrets_and_deleted_files(code, repo):
    commit(repo, {"a.md": "1"} | {f"bulk{n}": "" for n in range(60)})
    commit(repo, {"a.md": "2", "secret.txt": "", "gone": "", "caf é": ""})
    (repo / "gone").unlink()
    assert "Changes with (1 file):\n  caf é: 1 of 1 commit\n" in code("impact", path="a.md")


def test_a_project_inside_a_repository_sees_only_its_own_history(code, repo):
    commit(repo, {"app/a.py": "", "app/b.py": "", "other.py": ""})
    said = code("impact", path="a.py", root=repo / "app")
    assert "Changes with (1 file):\n  b.py: 1 of 1 commit\n" in said


@pytest.mark.parametrize("scope", ["in", "in/store.py"])
@pytest.mark.parametrize("asked", [{"name": "load"}, {"path": "in/store.py"}])
def test_nothing_outside_a_scope_is_shown(code, repo, loom, scope, asked):
    user = "from store import load"
    commit(repo, {"in/store.py": STORE, "in/a.py": user, "hidden/b.py": user})
    loom.call("decision_log", node_type="decision", title="hidden", files=["in/store.py"])
    assert code("impact", **asked).count("hidden") == 3
    said = code("impact", scope=scope, **asked)
    assert "hidden" not in said
    assert users(said) == ["in/a.py"] * (scope == "in")
    assert "Decisions and claims: not shown within a scope" in said
