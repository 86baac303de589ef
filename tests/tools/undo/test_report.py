from loom_tools.undo.report import diff_change, list_changes


def test_changes_are_listed_newest_first_with_their_state(one):
    first, second = one.change({"a": "1"}), one.change({"b": "1", "c": "1"})
    one.call("undo")
    listed = [(each.id, each.files, each.undone) for each in list_changes(one.workspace)]
    assert listed == [(second, ["b", "c"], True), (first, ["a"], False)]
    row, note = one.call("list", limit=1).splitlines()
    assert row.endswith("test b, c (undone, this server)")
    assert "1 of 2" in note
    assert one.call("list", since=second) == row


def test_a_diff_says_what_happened_to_each_file(one):
    long = "".join(f"{n}\n" for n in range(500))
    one.change({"long": long, "gone": "x\n", "run": ("", 0o644), "ends": "a\n"})
    files = {"long": long.replace("\n250\n", "\nx\n"), "gone": None, "run": ("", 0o755)}
    change = one.change(files | {"ends": "a\r\n", "blob": "\0"})
    diffs = {each.name: each for each in diff_change(one.workspace, change)}
    assert "@@ -249,6 +249,6 @@\n 248\n 249\n-250\n+x\n" in diffs["long"].diff
    assert (diffs["gone"].kind, diffs["blob"].kind) == ("deleted", "created")
    assert diffs["run"].diff == "mode 644 becomes 755\n"
    assert "line ends" in diffs["ends"].diff
    assert "binary" in diffs["blob"].diff


def test_a_large_undo_names_every_file_and_bounds_the_diffs(one):
    one.change({f"f{n}": "some line of text\n" * 100 for n in range(30)})
    text = one.call("undo")
    assert text.count("deleted f") == 30
    assert "diff is cut" in text
    assert len(text) < 14_000
