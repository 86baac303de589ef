"""Turning a structural pattern into an ast-grep rule. ast-grep alone accepts broken ones."""

import re
from functools import lru_cache

from loom_tools.errors import ToolError
from loom_tools.syntax.grammar import Language, Rule
from loom_tools.syntax.languages import LANGUAGES
from loom_tools.syntax.tree import encodable, faults, offsets, parse, select

LONGEST = 10_000

HOLE = re.compile(r"(\$\$\$(?:[A-Z_][A-Z0-9_]*)?|\$\$?[A-Z_][A-Z0-9_]*)")
_MANY = re.compile(r"\$\$\$(?:[A-Z_][A-Z0-9_]*)?,?")

_BY_GRAMMAR = {language.grammar: language for language in LANGUAGES}


def rule_for(pattern: str, language: Language) -> Rule:
    """The rule, or a ToolError. The latest few are kept, since a search asks for each file."""
    if len(pattern) > LONGEST:
        raise ToolError(f"A pattern may be {LONGEST:,} characters. Shorten it.", "too_large")
    return _compile(pattern, language.grammar)


def refusal(pattern: str, language: Language) -> ToolError | None:
    """Why the pattern cannot be used in this language, if it cannot."""
    try:
        rule_for(pattern, language)
    except ToolError as error:
        return error
    return None


def words_in(pattern: str) -> list[str]:
    """Words that a file must hold if the pattern is to match in it."""
    code = re.sub(r"(#|//).*|/\*(?s:.*)", " ", HOLE.sub(" ", pattern))
    return list(dict.fromkeys(re.findall(r"[A-Za-z_]\w+", code, re.ASCII)))


@lru_cache(maxsize=32)
def _compile(typed: str, grammar: str) -> Rule:
    pattern, language = encodable(typed.replace("\r\n", "\n").strip()), _BY_GRAMMAR[grammar]
    # `$$$` stands for a name in a list of arguments, and for nothing in the body of a class.
    samples = [HOLE.sub("x", text) for text in (pattern, _MANY.sub("", pattern))]
    for sample in filter(None, samples):
        for context in language.contexts:
            if rule := _in_context(pattern, sample, context, language):
                try:
                    select(parse("", language), rule)
                except RuntimeError:
                    continue
                return rule
    raise unparsable_as(language.name)


def unparsable_as(language: str) -> ToolError:
    return ToolError(
        f"The pattern does not parse as one piece of {language}. Write a whole expression, "
        "statement or definition, with $NAME for one node and $$$NAME for any number, such as "
        "print($$$ARGS)."
    )


def _in_context(pattern: str, sample: str, context: str, language: Language) -> Rule | None:
    root = parse(context % sample, language)
    if any(fault.kind() != ";" for fault in faults(root)):
        return None
    if context == "%s":
        return {"pattern": pattern}
    start = context.index("%s")
    place = start, start + len(sample)
    whole = [n for n in select(root, {"regex": "."}) if n.is_named() and offsets(n) == place]
    # The selector takes the first node of its kind, which must not be part of the context.
    if not whole or select(root, {"kind": whole[-1].kind()})[0] != whole[-1]:
        return None
    return {"pattern": {"context": context % pattern, "selector": whole[-1].kind()}}
