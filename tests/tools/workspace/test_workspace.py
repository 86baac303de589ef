import codecs

import pytest

from loom_tools import ToolError, Workspace
from support.repos import write


@pytest.fixture
def workspace(project):
    state, scratch = (str(project.parent / name) for name in ("state", "scratch"))
    return Workspace(str(project), state=state, scratch=scratch, deny=r"secrets/.*|\.env\Z")


def refusal(workspace, path, **options):
    with pytest.raises(ToolError) as caught:
        workspace.resolve(path, **options)
    return caught.value.kind


def test_every_spelling_of_a_path_resolves_to_the_real_one(workspace, project, monkeypatch):
    monkeypatch.setenv("HOME", str(project.parent))
    (project / "link").symlink_to("d")
    for path in ("d/f", "./d//f", "link/f", "../proj/d/f", project / "d/f", "~/proj/d/f"):
        assert workspace.resolve(path) == project / "d/f"
    assert workspace.relative(project / "d/f") == "d/f"
    assert workspace.relative(project) == "."


def test_a_tilde_is_the_home_folder_only_before_a_slash(workspace, project):
    assert refusal(workspace, "~/notes") == "outside_project"
    assert workspace.resolve("~lock.docx") == project / "~lock.docx"


def test_a_link_loop_does_not_hide_a_link_that_leaves(workspace, project):
    (project / "loop").symlink_to("loop")
    (project / "out").symlink_to("..")
    assert refusal(workspace, "loop/../out/x") in ("invalid_input", "outside_project")


def test_deny_rules_cover_a_link_and_its_target_in_any_case(workspace, project):
    (project / ".env").symlink_to("plain")
    (project / "innocent").symlink_to("secrets/key")
    for path in (".env", "innocent", "SECRETS/key", "d/../secrets/key"):
        assert refusal(workspace, path) == "denied"


def test_the_scratch_folder_may_be_read_but_not_written(workspace):
    output = workspace.scratch / "output"
    assert workspace.resolve(output) == output
    assert refusal(workspace, output, write=True) == "outside_project"
    assert refusal(workspace, f"{workspace.scratch}2/output") == "outside_project"


@pytest.mark.parametrize("path", ["a\0b", "a\ud800"], ids=["NUL", "surrogate"])
def test_a_path_that_no_file_can_have_is_invalid_input(workspace, path):
    assert refusal(workspace, path) == "invalid_input"


def test_write_text_gives_back_what_read_text_could_not_decode(workspace, project):
    write(project, {"f": codecs.BOM_UTF8 + b"n=1\r\n\xfc\r\n"})
    text = workspace.read_text("f")
    assert workspace.write_text("f", text) is None
    assert workspace.write_text("f", text.replace("1", "2"))
    assert (project / "f").read_bytes() == codecs.BOM_UTF8 + b"n=2\r\n\xfc\r\n"
