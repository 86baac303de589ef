"""The page that `loom decisions export --format markdown` writes."""

from random import Random

from markdown_it import MarkdownIt

from loom_tools.memory.node import Node, checked
from loom_tools.memory.opening import writing
from support.repos import write

MARKDOWN = "export", "--format", "markdown"


def test_the_page_leads_with_conflicts_and_stale_nodes(project, log, cli):
    write(project, {"tax.py": "rate = 1\n"})
    old = log("Floats", files=["tax.py"])
    one, other = (log(title, parent_id=old, edge_type="supersedes") for title in ("A", "B"))
    write(project, {"tax.py": "rate = 2\n"})
    page = cli(project, *MARKDOWN)
    assert "3 nodes: 2 active, 2 stale, 1 conflict." in page
    assert f"- [B](#{other}) and [A](#{one}) each supersede [Floats](#{old})." in page
    assert f"- [A](#{one}): tax.py changed" in page
    assert page.count("**In conflict**") == page.count("**Stale**") == 2
    assert f'<a id="{old}">' in page.partition("## No longer active")[2]


def test_stored_text_stays_text(project, workspace, cli):
    pieces = [
        *"\\`*_[]()<>&~|#-+=!:.a1 \n\n\t",
        "<b>",
        "&amp;",
        "```",
        "    ",
        "---",
        "1. ",
        "![a](b)",
    ]
    chance, texts = Random(1), []
    with writing(workspace) as graph:
        for number in range(200):
            title, text = ("".join(chance.choices(pieces, k=12)) + "z" for _ in range(2))
            node = checked(Node(f"{199 - number:010}", "goal", title, text, None, None, None))
            graph.put(node)
            texts += [node.title, node.description]
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(cli(project, *MARKDOWN))
    shown = []
    for token in tokens:
        if (token.tag == "h3" and token.nesting == 1) or token.type == "blockquote_open":
            shown.append("")
        elif shown and token.type == "inline" and token.level < 3:
            shown[-1] += "".join(part.content for part in token.children if part.type == "text")
    assert ["".join(each.split()) for each in shown] == ["".join(each.split()) for each in texts]


def test_only_an_untouched_page_is_replaced_without_force(project, log, cli):
    log("A")
    file = project / "page.md"
    cli(project, *MARKDOWN, file)
    written = file.read_bytes()
    file.write_bytes(b"\xef\xbb\xbf" + written.replace(b"\n", b"\r\n"))
    cli(project, *MARKDOWN, file)
    assert file.read_bytes() == written
    assert "--force" in cli(project, "export", file, code=1)
    for other in b"# Mine\n", b"\xff\0", cli(project, "export").encode(), written + b"A remark\n":
        file.write_bytes(other)
        assert "--force" in cli(project, *MARKDOWN, file, code=1)
        assert file.read_bytes() == other
    cli(project, *MARKDOWN, file, "--force")
    assert file.read_bytes() == written
