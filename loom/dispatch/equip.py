"""Giving a server's own tools what was chosen for all of them, and checking how they share."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from loom.dispatch.catalog import ToolSpec
from loom.dispatch.locate import refer_by_name
from loom.dispatch.workers.state import config_parameter
from loom_tools.api.definition import Options
from loom_tools.api.tool_pool import WORKER_DEFAULTS

if TYPE_CHECKING:
    from loom.dispatch.config import Config


def equipped(
    specs: Sequence[ToolSpec], errors: Sequence[type[Exception]], config: "Config | None"
) -> list[ToolSpec]:
    """Raises TypeError or ValueError, with the repair, for what their workers could not do."""
    check_pools((spec.name, spec.options) for spec in specs)
    return [spec if spec.built_in else _equipped(spec, errors, config) for spec in specs]


def check_pools(tools: Iterable[tuple[str, Options]]) -> None:
    """Each `setup` must be callable, and the tools of one pool must agree on its workers."""
    first_of: dict[str, tuple[str, Options]] = {}
    for name, options in tools:
        if options.setup:
            config_parameter(options.setup)
        if options.pool:
            other, theirs = first_of.setdefault(options.pool, (name, options))
            for key in WORKER_DEFAULTS:
                if getattr(options, key) != getattr(theirs, key):
                    raise ValueError(
                        f"{other} and {name} have pools named {options.pool} that differ in {key}. "
                        "Give both the same ToolPool, or rename one pool."
                    )


def _equipped(
    spec: ToolSpec, errors: Sequence[type[Exception]], config: "Config | None"
) -> ToolSpec:
    declared = (*spec.options.errors, *errors)
    if spec.options.isolation == "thread":
        return replace(spec, errors=declared, config=config)
    if config:
        _ = config.packed
    try:
        return replace(spec, errors=tuple(map(refer_by_name, declared)), config=config)
    except TypeError as error:
        raise TypeError(f"errors= cannot reach the worker of {spec.name}: {error}") from None
