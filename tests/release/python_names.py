"""The shape of a public Python name, and what a later shape has lost."""

import inspect
import pkgutil
from typing import get_args

import loom
import loom_supervisors
import loom_tools

_PROTOCOLS = {"__aenter__", "__aexit__", "__call__", "__class_getitem__", "__enter__", "__exit__"}
_POSITIONAL = ("positional_only", "positional_or_keyword")


def _example() -> str:
    """A function for the decorators."""
    return ""


def _port():
    port = loom_supervisors.Port(["true"])
    port.stop()
    return port


def _context():
    settings = loom_tools.ToolSettings()
    return loom.Context(
        workspace=None, settings=settings, host=None, deadline=0, client="", state=None
    )


_EXIT = loom_supervisors.Exit("normal")
_INSTANCES = {
    "Actor": lambda make: make(),
    "ActorDied": lambda make: make("actor", _EXIT),
    "ChildEvent": lambda make: make("started", (), None),
    "ChildInfo": lambda make: make("child", None, "running"),
    "ChildSpec": lambda make: make("child", loom.Actor),
    "Context": lambda _: _context(),
    "DynamicSupervisor": lambda make: make(),
    "Exit": lambda _: _EXIT,
    "Form": lambda make: make("Sure?", {"type": "object", "properties": {}}),
    "Http": lambda make: make(),
    "Pool": lambda make: make(loom_supervisors.Worker),
    "Port": lambda _: _port(),
    "Prompt": lambda _: loom.prompt(_example, name="example"),
    "Resource": lambda _: loom.resource("notes://all", name="example")(_example),
    "RestartLimit": lambda make: make("child", _EXIT),
    "Roots": lambda make: make(),
    "Sample": lambda make: make("Say hello."),
    "Server": lambda make: make(),
    "Supervisor": lambda make: make([]),
    "Tool": lambda _: loom.tool(_example, name="example"),
    "ToolError": lambda make: make("It failed."),
    "Unavailable": lambda make: make(_EXIT),
    "Worker": lambda make: make(),
    "Workspace": lambda make: make("/project", state="/state", scratch="/scratch"),
}
"""How to make an instance of each class whose instances have attributes that the class lacks."""


def describe(dotted):
    found = pkgutil.resolve_name(dotted)
    if isinstance(found, loom.Tool):
        return {"tool": found.name}
    if inspect.isclass(found):
        return _class(found, dotted.rpartition(".")[2])
    if values := get_args(found):
        return {"values": list(values)}
    return _member(found)


def _class(kind, name):
    instance = _INSTANCES[name](kind) if name in _INSTANCES else kind
    builtin = [base for base in kind.__mro__ if base.__module__ == "builtins"]
    members = {
        member: _member(getattr(kind, member, None), inspect.getattr_static(kind, member, None))
        for member in dir(instance)
        if (member in _PROTOCOLS or not member.startswith("_"))
        and not any(member in dir(base) for base in builtin)
    }
    bases = [base.__name__ for base in builtin[:-1]]
    bases += [each.__name__ for each in (loom.Actor, loom.Supervisor) if each in kind.__mro__[1:]]
    shape = {"bases": bases, "members": members}
    if inspect.isfunction(kind.__init__) or inspect.isfunction(kind.__new__):
        shape["parameters"] = _parameters(kind)
    return shape


def _member(value, as_defined=None):
    if not (inspect.isfunction(value) or inspect.ismethod(value)):
        return {}
    parameters = _parameters(value)
    if inspect.isfunction(as_defined):
        parameters = parameters[1:]  # self
    return {"async": inspect.iscoroutinefunction(value), "parameters": parameters}


def _parameters(function):
    """A `default` of None stands for any that is not a plain number, string or truth value."""
    parameters = []
    for each in inspect.signature(function).parameters.values():
        parameters.append({"name": each.name, "kind": each.kind.name.lower()})
        if each.default is not each.empty:
            plain = isinstance(each.default, int | float | str) and each.default != loom.__version__
            parameters[-1]["default"] = each.default if plain else None
    return parameters


def losses(name, old, new):
    for key in "tool", "async":
        if key in old and old[key] != new.get(key):
            yield f"{name}: {key} was {old[key]}, and is {new.get(key)}"
    for key in "values", "bases":
        if gone := set(old.get(key, ())) - set(new.get(key, ())):
            yield f"{name} has lost the {key} {sorted(gone)}"
    if "parameters" in old:
        yield from _parameter_losses(name, old["parameters"], new.get("parameters", []))
    for member, shape in old.get("members", {}).items():
        if member in new.get("members", {}):
            yield from losses(f"{name}.{member}", shape, new["members"][member])
        else:
            yield f"{name}.{member} is gone"


def _parameter_losses(name, old, new):
    matched = []
    for position, was in enumerate(old):
        now = next((p for index, p in enumerate(new) if _stands_for(was, position, p, index)), None)
        matched.append(now)
        if now is None:
            yield f"{name}: the parameter {was['name']} is gone, or has moved"
        elif "default" in was and "default" not in now:
            yield f"{name}: the parameter {was['name']} is now required"
        elif None not in (was.get("default"), now.get("default")) and (
            was["default"] != now["default"]
        ):
            yield f"{name}: the default of {was['name']} was {was['default']!r}"
    for now in new:
        if now not in matched and "default" not in now and not now["kind"].startswith("var_"):
            yield f"{name}: the parameter {now['name']} is new, and required"


def _stands_for(was, position, now, index):
    """Whether every way of passing the old parameter reaches the new one."""
    by_position = index == position and now["kind"] in _POSITIONAL
    by_name = now["name"] == was["name"] and now["kind"] != "positional_only"
    return {
        "positional_only": by_position,
        "positional_or_keyword": by_position and by_name,
        "keyword_only": by_name,
    }.get(was["kind"], now["kind"] == was["kind"])
