import re

from support.calls import refused
from support.repos import commit, git, write


def ids(text):
    """Of the nodes that an answer lists, leaving out those that they link to."""
    return re.findall(r"\b([0-9a-hj-z]{10}) \(", text)


def test_a_node_records_its_commit_client_files_and_links(repo, log, ask):
    commit(repo, {"a.py": "1"})
    goal = log("Be exact", "goal")
    id = log("Use cents", description="No\r\nfloats", confidence=0, parent_id=goal, files=["a.py"])
    text = ask("node", id=f" {id.upper()} ")
    assert text.startswith(f"decision {id} (active, confidence 0): Use cents\n  No\n  floats\n")
    assert f"by python at commit {git(repo, 'rev-parse', 'HEAD')[:10]}" in text
    assert "files: a.py" in text and f"<- leads_to from goal {goal}: Be exact" in text
    assert f"-> leads_to decision {id}: Use cents" in ask("active_goals")
    assert ids(ask("recent_decisions")) == [id]


def test_history_tells_a_goals_story_from_any_node_in_it(log, ask):
    goal = log("Store carts", "goal")
    choice = log("Which store", parent_id=goal)
    redis = log("Redis", "option", parent_id=choice, edge_type="rejected", description="A server")
    sqlite = log("SQLite", "option", parent_id=choice, edge_type="chosen")
    action = log("Add a table", "action", parent_id=sqlite, status="completed")
    later = log("Carts are small", "observation", parent_id=goal)
    log("Unrelated", "goal")
    text = ask("history", id=action)
    assert ids(text) == [goal, choice, redis, sqlite, action, later]
    assert f"    - rejected option {redis} (rejected): Redis\n      A server\n" in text
    cut = ask("history", id=goal, limit=3)
    assert ids(cut) == [goal, choice, redis] and cut.endswith("raise limit")


def test_pulse_names_what_needs_attention(project, loom, log, ask):
    write(project, {"a": "1"})
    idle, busy, done = (log(title, "goal") for title in ("Idle", "Busy", "Done"))
    log("Given up", "action", parent_id=idle, status="abandoned")
    step = log("Work", "action", parent_id=log("How", parent_id=busy, confidence=50))
    loom.call("decision_log", id=done, status="completed")
    unsure, stale = log("Unsure", confidence=49), log("Old", files=["a"])
    write(project, {"a": "2"})
    sections = re.split(r"\n(?=\S)", ask("pulse"))
    assert list(map(ids, sections)) == [[busy, idle], [step], [idle], [unsure], [stale]]
    loom.call("decision_log", id=unsure, status="confirmed", confidence=90)
    assert unsure not in ask("pulse")


def test_search_takes_any_text_and_ranks_titles_first(log, ask):
    mention = log("Speed", description="caching, caching and more caching")
    cache = log("Add a cache to the page builder")
    found = {
        "c++": log("Port to C++17"),
        "C#": log("Drop C# bindings"),
        "c": log("Keep the C core"),
        "CAFE": log("Rename café"),
        "re\u0301sume\u0301": log("Parse résumés"),
        "数据库": log("我们选择数据库来保存"),
        "хранилище": log("Новое Хранилище"),
        'AND "NEAR(': log("Far and near"),
        "->": log("Spell it a->b"),
        "authent": log("Authentication first"),
        "user_id": log("Index user_id"),
    }
    for term, id in found.items():
        assert ids(ask("search", search_term=term)) == [id], term
    assert ids(ask("search", search_term="caches")) == [cache, mention]
    for term in '"', "*", "title:", "NOT", "%", "\0", "\ud800", "'; SELECT 1 --", "z " * 5000:
        assert ask("search", search_term=term) == "Nothing matches.", term
    partial = ask("search", search_term="why a page builder")
    assert ids(partial)[0] == cache and "no node has every word" in partial


def test_for_path_takes_a_file_or_a_folder(project, log, ask):
    write(project, {"src/a": "", "src/b": "", "src2/a": ""})
    both, other = log("Both", files=["src/a", "./src/b"]), log("Other", files=["src2/a"])
    assert ids(ask("for_path", path=str(project / "src/b"))) == [both]
    assert ids(ask("for_path", path="src/")) == [both]
    assert ids(ask("for_path", path=".")) == [other, both]
    assert ask("for_path", path="nowhere") == "No active decision names nowhere."


def test_a_long_answer_ends_at_a_whole_node_and_says_so(log, ask):
    for _ in range(45):
        log("t" * 300, description="d" * 1000)
    text = ask("recent_decisions", limit=10**30)
    assert f"only the first {len(ids(text))} fit" in text.splitlines()[-1]


def test_bad_input_says_what_to_do_and_stores_nothing(project, loom, ask):
    write(project, {"src/a": "", ".env": ""})
    new = {"node_type": "decision", "title": "A"}
    for kind, said, arguments in [
        ("invalid_input", "node_type and title", {"title": "A"}),
        ("invalid_input", "title is empty", new | {"title": " \n"}),
        ("too_large", "description", new | {"title": "a" * 301}),
        ("invalid_input", "0 to 100", new | {"confidence": 101}),
        ("invalid_input", "needs parent_id", new | {"edge_type": "chosen"}),
        ("not_found", "'nope'", new | {"parent_id": "nope"}),
        ("outside_project", "inside", new | {"files": ["../x"]}),
        ("denied", "secret", new | {"files": [".env"]}),
        ("invalid_input", "leave id out", new | {"id": "x"}),
        ("invalid_input", "pass status", {"id": "x"}),
        ("not_found", "search", {"id": "x", "status": "completed"}),
    ]:
        assert said in refused(loom, kind, "decision_log", **arguments)
    assert ask("recent_decisions") == "No decision has been logged."
    for query, field in {"search": "search_term", "history": "id", "for_path": "path"}.items():
        said = refused(loom, "invalid_input", "decision_query", query_type=query)
        assert f"needs {field}" in said
