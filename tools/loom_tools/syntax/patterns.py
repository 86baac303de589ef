"""Turning a structural pattern into an ast-grep rule. ast-grep alone accepts broken ones."""

import re
from contextlib import suppress
from functools import lru_cache
from itertools import product

from loom_tools.errors import ToolError
from loom_tools.syntax.grammar import Language, Rule
from loom_tools.syntax.languages import LANGUAGES
from loom_tools.syntax.tree import encodable, faults, offsets, parse, select

LONGEST = 10_000

HOLE = re.compile(r"(\$\$\$(?:[A-Z_][A-Z0-9_]*)?|\$\$?[A-Z_][A-Z0-9_]*)")
_MANY = re.compile(r"\$\$\$(?:[A-Z_][A-Z0-9_]*)?,?")
_STATEMENT = re.compile(r"(?:if|for|foreach|while|using|lock|switch|fixed)\b")
_SUPERGLOBAL = re.compile(r"\$(?:GLOBALS|_(?:GET|POST|SERVER|FILES|COOKIE|SESSION|REQUEST|ENV))\b")

_BY_GRAMMAR = {language.grammar: language.plain() for language in reversed(LANGUAGES)}


def rule_for(pattern: str, language: Language) -> Rule:
    """The rule, or a ToolError. The latest few are kept, since a search asks for each file."""
    if len(pattern) > LONGEST:
        raise ToolError(f"A pattern may be {LONGEST:,} characters. Shorten it.", "too_large")
    if language.name == "php" and (found := _SUPERGLOBAL.search(pattern)):
        raise ToolError(
            f"In a pattern, {found[0]} would stand for any node, as every $NAME in capitals does. "
            "Use content_search, or a plan's replace."
        )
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
    code = re.sub(r"(#|//|--\s).*|/\*(?s:.*)", " ", HOLE.sub(" ", pattern))
    return list(dict.fromkeys(re.findall(r"[A-Za-z_]\w+", code, re.ASCII)))


@lru_cache(maxsize=32)
def _compile(typed: str, grammar: str) -> Rule:
    pattern, language = encodable(typed.replace("\r\n", "\n").strip()), _BY_GRAMMAR[grammar]
    # `$$$` stands for a name in a list of arguments, and for nothing in the body of a class.
    samples = [HOLE.sub("x", text) for text in (pattern, _MANY.sub("", pattern))]
    if language.name == "csharp":
        return _for_csharp(pattern, samples, language)
    for sample in filter(None, samples):
        for context in language.contexts:
            if rule := _in_context(pattern, sample, context, language):
                with suppress(RuntimeError):
                    select(parse("", language), rule)
                    return rule
    raise unparsable_as(language.name)


def _for_csharp(pattern: str, samples: list[str], language: Language) -> Rule:
    """Every reading that matches the pattern's own sample.

    A method also reads as a local function, and ast-grep misreads a hole for statements.
    """
    rules, contexts = [], language.contexts
    if _STATEMENT.match(pattern):  # Among members, `if (a) {}` passes for a constructor.
        contexts = contexts[:-1]
    for sample, context in product(filter(None, samples), contexts):
        if rule := _in_context(pattern, sample, context, language):
            with suppress(RuntimeError):
                if select(parse(context % sample, language), rule):
                    rules.append(rule)
    if rules:
        return {"any": rules}
    raise ToolError(
        f"{unparsable_as('csharp').message} "
        "In C#, a hole may stand for statements only as a method's body."
    )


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
