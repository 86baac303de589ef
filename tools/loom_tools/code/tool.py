"""The `code` tool."""

from typing import Literal

from loom_tools import Context, ToolError, tool

_LONGEST_NAME = 500


@tool(name="code", read_only=True, always_load=True, paths=["path"])
def Code(
    ctx: Context,
    action: Literal[
        "outline",
        "symbol",
        "references",
        "search",
        "impact",
        "definition",
        "implementations",
        "callers",
        "type",
        "problems",
    ],
    path: str = ".",
    name: str = "",
    pattern: str = "",
    language: str = "",
    line: int = 0,
) -> str:
    """Read code by syntax (Python, JS, TS, Go, Rust, Java, C, C++, C#, Ruby, PHP, Kotlin, Swift,
    Scala, Elixir, Bash, Lua, Vue, Svelte). outline: signatures and lines in path. symbol: name's
    source. references: name's uses. search: pattern's matches.
    impact: users, tests, co-changes, decisions and claims of a file or name. With types:
    definition, implementations, callers, type of name; problems (errors) in path.

    Args:
        name: Such as Class.method.
        pattern: Such as print($$$ARGS); $X is one node.
        line: Where name is in path.
    """
    from loom_tools.code import (
        callers,
        definition,
        navigation,
        outline,
        problems,
        references,
        search,
        type_of,
    )
    from loom_tools.code.files import Files
    from loom_tools.code.meaning import Query
    from loom_tools.syntax.languages import language_named

    name = name.strip()
    if action not in ("outline", "search", "impact", "problems") and not name:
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
    if line and (not name or action == "search"):
        ctx.note("line only says which name is meant, so it was ignored")
    elif line < 0 or (line and start.is_dir()):
        raise ToolError("line counts from 1, in the file that path names. Give both, or no line.")
    elif line and action in ("outline", "symbol", "impact", "problems"):
        name = f"{name}:{line}"
    try:
        match action:
            case "outline":
                return outline.outline(ctx, files, start, wanted, name)
            case "symbol":
                return definition.show(ctx, *definition.locate(files, start, wanted, name))
            case "references":
                return references.references(ctx, files, start, wanted, name, line)
            case "search":
                return search.search(ctx, files, start, wanted, pattern)
            case "impact":
                from loom_tools.code.impact import impact  # Only this one needs SQLite.

                return impact(ctx, files, start, wanted, name)
            case "problems":
                return problems.problems(ctx, files, start, wanted, name)
        answer = {
            "definition": navigation.definition,
            "implementations": navigation.implementations,
            "callers": callers.callers,
            "type": type_of.type_of,
        }[action]
        return answer(ctx, Query(files, start, wanted, name, line))
    finally:
        files.report()
