"""The `code` tool."""

from typing import Literal

from loom_tools import Context, ToolError, tool

_LONGEST_NAME = 500


@tool(name="code", read_only=True, always_load=True)
def Code(
    ctx: Context,
    action: Literal["outline", "symbol", "references", "search", "impact"],
    path: str = ".",
    name: str = "",
    pattern: str = "",
    language: str = "",
) -> str:
    """Read code by syntax (Python, JS, TS, Go, Rust, Java, C, C++, Elixir). outline: signatures
    and lines in path. symbol: name's source. references: name's uses. search: pattern's matches.
    impact: users, tests, co-changes, decisions and claims of a file or name.

    Args:
        name: Such as Class.method.
        pattern: Such as print($$$ARGS); $X is one node.
    """
    from loom_tools.code import definition, outline, references, search
    from loom_tools.code.files import Files
    from loom_tools.syntax.languages import language_named

    name = name.strip()
    if action in ("symbol", "references") and not name:
        raise ToolError(f'{action} needs name, such as name="Registry.get_all".')
    if action == "search" and not pattern.strip():
        raise ToolError('search needs pattern, such as pattern="print($$$ARGS)".')
    if len(name) > _LONGEST_NAME:
        raise ToolError(f"A name may be {_LONGEST_NAME} characters. Shorten it.", "too_large")
    if action != "search" and pattern.strip():
        ctx.note(f"{action} takes no pattern, so it was ignored")
    if action == "search" and name:
        ctx.note("search takes no name, so it was ignored")
    wanted = language_named(language) if language.strip() else None
    start, files = ctx.workspace.resolve(path), Files(ctx)
    try:
        match action:
            case "outline":
                return outline.outline(ctx, files, start, wanted, name)
            case "symbol":
                return definition.show(ctx, *definition.locate(files, start, wanted, name))
            case "references":
                return references.references(ctx, files, start, wanted, name)
            case "search":
                return search.search(ctx, files, start, wanted, pattern)
            case "impact":
                from loom_tools.code.impact import impact  # Only this one needs SQLite.

                return impact(ctx, files, start, wanted, name)
    finally:
        files.report()
