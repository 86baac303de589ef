"""The tools that the installed Loom lists, and what a later list has lost."""

from loom import Server

FORMS = {
    "full": {},
    "core": {"mcp.surface": "core"},
    "full, read-only": {"mcp.read_only": True},
    "core, read-only": {"mcp.surface": "core", "mcp.read_only": True},
}


def describe_form(project, form):
    with Server(project=project, settings=FORMS[form]).start() as running:
        return describe(running.tools())


def describe(listings):
    """Each tool's arguments, by paths such as `operations[].op`."""
    return {tool["name"]: dict(_fields(tool["inputSchema"], "")) for tool in listings}


def _fields(schema, path):
    inner = {
        f"{path}.{name}".lstrip("."): (field, name in schema.get("required", ()))
        for name, field in schema.get("properties", {}).items()
    }
    if "items" in schema:
        inner[f"{path}[]"] = schema["items"], False
    for name, (field, required) in inner.items():
        kept = ("type", "enum", "default", "minimum", "maximum")
        facts = {key: field[key] for key in kept if key in field}
        yield name, facts | ({"required": True} if required else {})
        yield from _fields(field, name)


def losses(released, current):
    for tool, fields in released.items():
        if tool not in current:
            yield f"{tool} is gone"
            continue
        for name, old in fields.items():
            if name not in current[tool]:
                yield f"{tool}: {name} is gone"
            elif _is_narrower(old, new := current[tool][name]):
                yield f"{tool}: {name} was {old}, and is {new}"
        for name, new in current[tool].items():
            parent = name.rpartition(".")[0]
            if name not in fields and new.get("required") and (not parent or parent in fields):
                yield f"{tool}: {name} is new, and required"


def _is_narrower(old, new):
    endless = float("inf")
    types = old["type"], new.get("type", old["type"])
    return (
        (types[0] != types[1] and types != ("integer", "number"))
        or ("enum" in new and not ("enum" in old and set(old["enum"]) <= set(new["enum"])))
        or ("required" in new and "required" not in old)
        or ("default" in old and old["default"] != new.get("default"))
        or new.get("minimum", -endless) > old.get("minimum", -endless)
        or new.get("maximum", endless) < old.get("maximum", endless)
    )
