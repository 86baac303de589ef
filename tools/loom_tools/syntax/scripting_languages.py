"""Ruby, PHP, Bash and Lua, in the terms of `grammar.py`."""

from loom_tools.syntax import embedded, respelling
from loom_tools.syntax.grammar import (
    Definition,
    Language,
    child_of,
    either,
    every,
    has,
    having,
    kinds,
    outside,
    spelled,
)

_RSPEC = spelled(
    r"[fx]?(describe|context|it|specify|scenario|feature|example)|test"
    r"|shared_(examples|examples_for|context)"
)

RUBY = Language(
    "ruby",
    "ruby",
    (".rb", ".rake", ".gemspec", ".ru"),
    (
        Definition("class", every(kinds("class"), has("name", {"regex": "."})), body="body|:end"),
        Definition("module", every(kinds("module"), has("name", {"regex": "."})), body="body|:end"),
        Definition("function", kinds("method", "singleton_method"), body="body|:end"),
        Definition(
            "constant",
            every(
                having("assignment", "left", kinds("constant")),
                outside("method", "singleton_method"),
            ),
            name="left",
        ),
        Definition(
            "test",
            every(having("call", "method", _RSPEC), has("block", {"regex": "."})),
            name="arguments/0",
            body="block",
        ),
    ),
    identifiers=("identifier", "constant", "simple_symbol"),
    name_prefix=":?",
    imports=having("call", "method", spelled("require|require_relative|load|autoload")),
    trailers=("heredoc_body",),
    doc="#(?!!| frozen_string_literal:|.*coding[:=])",
    unimported="project",
    reopened=("module", "class"),
)

PHP = Language(
    "php",
    "php",
    (".php", ".phtml"),
    (
        Definition("namespace", having("namespace_definition", "body", {"regex": "."})),
        Definition("class", kinds("class_declaration")),
        Definition("interface", kinds("interface_declaration")),
        Definition("trait", kinds("trait_declaration")),
        Definition("enum", kinds("enum_declaration")),
        Definition("function", kinds("function_definition")),
        Definition("method", kinds("method_declaration")),
        Definition("constant", kinds("const_element"), name=":name"),
        Definition("field", kinds("property_element"), name="name/:name"),
    ),
    identifiers=("name",),
    imports=kinds(
        "require_expression",
        "require_once_expression",
        "include_expression",
        "include_once_expression",
    ),
    import_path=r"""([^"'$]+)["'][\s)]*$""",
    wrappers=("const_declaration", "property_declaration"),
    doc=r"/\*\*",
    contexts=("%s;", "%s", "class C { %s }"),
    unimported="project",
    split=embedded.php,
)

_ARGUMENT = kinds("word", "string", "raw_string", "concatenation")

BASH = Language(
    "bash",
    "bash",
    (".sh", ".bash"),
    (
        Definition("function", kinds("function_definition")),
        Definition(
            "variable",
            every(
                having("variable_assignment", "name", kinds("variable_name")),
                either(
                    child_of(kinds("program")),
                    child_of(kinds("declaration_command"), kinds("program")),
                ),
            ),
        ),
    ),
    identifiers=("word", "variable_name"),
    name_prefix=r"(?:[\w-]+::)*",
    imports=every(
        _ARGUMENT,
        child_of(kinds("command", "command_name")),
        either(
            {"regex": r"""\.(ba)?sh["']?$"""},
            {"follows": every(kinds("command_name"), spelled(r"source|\."))},
        ),
    ),
    import_path=r"""(?<![\w$.-])((?:[\w.-]+/)*[\w.-]+)["']?$""",
    wrappers=("declaration_command", "redirected_statement"),
    doc="#(?!!)",
    respellings=(respelling.bash,),
)


def _lua_assigned(kind: str, *more: dict[str, object]) -> Definition:
    rule = every(kinds("assignment_statement"), *more)
    value = ":expression_list/value"
    return Definition(kind, rule, name=":variable_list/0", body=f"{value}/body|{value}/:end")


_LUA_FUNCTION = kinds("function_definition")

LUA = Language(
    "lua",
    "lua",
    (".lua",),
    (
        Definition("function", kinds("function_declaration"), body="body|:end"),
        _lua_assigned("function", {"has": having("expression_list", "value", _LUA_FUNCTION)}),
        Definition(
            "function",
            every(having("field", "value", _LUA_FUNCTION), has("name", {"regex": "."})),
            body="value/body|value/:end",
        ),
        _lua_assigned(
            "variable",
            {"not": {"has": every(kinds("expression_list"), {"regex": r"^require\b"})}},
            either(
                child_of(kinds("chunk")), child_of(kinds("variable_declaration"), kinds("chunk"))
            ),
        ),
        Definition(
            "test",
            every(
                having("function_call", "name", spelled("describe|context|it|test|spec")),
                has("arguments", {"has": _LUA_FUNCTION}),
            ),
            name="arguments/:string",
            body="arguments/:function_definition",
        ),
    ),
    identifiers=("identifier",),
    imports=having("function_call", "name", spelled("require|dofile|loadfile")),
    import_separator=".",
    wrappers=("variable_declaration",),
    doc="--",
    contexts=("%s", "x = %s"),
    folder_modules=("init",),
)
