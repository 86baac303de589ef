"""The languages that Loom parses. Node kinds and fields are those of ast-grep's grammars."""

from loom_tools.errors import ToolError
from loom_tools.syntax import embedded, respelling
from loom_tools.syntax.compiled_languages import CSHARP, KOTLIN, SCALA, SWIFT
from loom_tools.syntax.grammar import (
    Definition,
    Language,
    Rule,
    child_of,
    either,
    every,
    has,
    having,
    kinds,
    outside,
    spelled,
)
from loom_tools.syntax.scripting_languages import BASH, LUA, PHP, RUBY

PYTHON = Language(
    "python",
    "python",
    (".py", ".pyi", ".pyw"),
    (
        Definition("class", kinds("class_definition")),
        Definition("function", kinds("function_definition")),
        Definition(
            "variable",
            every(
                having("assignment", "left", kinds("identifier")),
                child_of(kinds("expression_statement"), kinds("module")),
            ),
            name="left",
        ),
        Definition("type", kinds("type_alias_statement"), name="left"),
    ),
    identifiers=("identifier",),
    imports=kinds("import_statement", "import_from_statement"),
    wrappers=("decorated_definition",),
    folder_modules=("__init__",),
    opaque=r"#.*\n|('{3}|\"{3}|'|\")(?s:\\.|.)*?(?:\1|\Z)",
)


def _js_assigned(kind: str, holder: str, name: str = "name") -> Definition:
    """A function or a class that is named by the node whose value it is."""
    value = kinds("class") if kind == "class" else _JS_FUNCTION
    return Definition(kind, having(holder, "value", value), name, body="value/body")


_JS_FUNCTION = kinds("arrow_function", "function_expression", "generator_function")
_JS_TOP = kinds("program", "export_statement")
_JS_TEST = spelled(
    r"(?:Deno\.)?(?:[fx]?(?:describe|it|test)|context|suite|specify|bench)"
    r"(?:\.(?:describe|only|skip|todo|concurrent|sequential|serial|parallel|fails|failing|fixme))*"
    r"(?:\.(?:each|for|skipIf|runIf)\b(?s:.*))?"
)
_JS_DEFINITIONS = (
    Definition(
        "test",
        every(
            having("call_expression", "function", _JS_TEST),
            has("arguments", {"has": {"nthChild": 2}}),
            child_of(kinds("expression_statement", "arrow_function", "await_expression")),
        ),
        name="arguments/0",
        body="arguments/1",
    ),
    Definition("class", kinds("class_declaration")),
    Definition("function", kinds("function_declaration", "generator_function_declaration")),
    Definition("method", kinds("method_definition")),
    _js_assigned("function", "variable_declarator"),
    _js_assigned("class", "variable_declarator"),
    _js_assigned("method", "pair", name="key"),
    Definition(
        "function",
        every(
            having("assignment_expression", "right", either(_JS_FUNCTION, kinds("class"))),
            child_of(kinds("expression_statement")),
        ),
        name="left",
        body="right/body",
    ),
    _js_assigned("function", "export_statement", name=":default"),
    _js_assigned("class", "export_statement", name=":default"),
    Definition(
        "variable",
        every(
            having("variable_declarator", "name", kinds("identifier")),
            {"not": has("value", {"regex": r"^require\("})},
            child_of(kinds("lexical_declaration", "variable_declaration"), _JS_TOP),
        ),
    ),
)

JAVASCRIPT = Language(
    "javascript",
    "javascript",
    (".js", ".jsx", ".mjs", ".cjs"),
    (*_JS_DEFINITIONS, _js_assigned("method", "field_definition", name="property")),
    identifiers=(
        "identifier",
        "property_identifier",
        "private_property_identifier",
        "shorthand_property_identifier",
        "shorthand_property_identifier_pattern",
    ),
    imports=either(
        kinds("import_statement"),
        having("export_statement", "source", kinds("string")),
        having("call_expression", "function", {"regex": "^(require|import)$"}),
    ),
    wrappers=(
        "export_statement",
        "lexical_declaration",
        "variable_declaration",
        "expression_statement",
        "ambient_declaration",
    ),
    attributes={"decorator": ""},
    doc=r"/\*\*",
    contexts=("%s", "class C { %s }"),
    folder_modules=("index",),
    family="javascript",
)

TYPESCRIPT = JAVASCRIPT._replace(
    name="typescript",
    grammar="typescript",
    suffixes=(".ts", ".mts", ".cts"),
    definitions=(
        *_JS_DEFINITIONS,
        Definition("class", kinds("abstract_class_declaration")),
        Definition("interface", kinds("interface_declaration")),
        Definition("enum", kinds("enum_declaration")),
        Definition("type", kinds("type_alias_declaration")),
        Definition("namespace", kinds("internal_module", "module")),
        _js_assigned("method", "public_field_definition"),
        Definition(
            "declaration",
            kinds("function_signature", "method_signature", "abstract_method_signature"),
        ),
    ),
    identifiers=(*JAVASCRIPT.identifiers, "type_identifier"),
    respellings=(respelling.typescript,),
)
TSX = TYPESCRIPT._replace(grammar="tsx", suffixes=(".tsx",))
VUE = TYPESCRIPT._replace(name="vue", suffixes=(".vue",), split=embedded.vue)
SVELTE = TYPESCRIPT._replace(
    name="svelte", suffixes=(".svelte",), split=embedded.svelte, name_prefix=r"\$?"
)

GO = Language(
    "go",
    "go",
    (".go",),
    (
        Definition("function", kinds("function_declaration")),
        Definition("method", kinds("method_declaration"), owner="receiver/0/type"),
        Definition("struct", having("type_spec", "type", kinds("struct_type"))),
        Definition("interface", having("type_spec", "type", kinds("interface_type"))),
        Definition("type", kinds("type_spec", "type_alias")),
        Definition("declaration", kinds("method_elem")),
        Definition("constant", every(kinds("const_spec"), outside("block"))),
        Definition("variable", every(kinds("var_spec"), outside("block"))),
    ),
    identifiers=("identifier", "field_identifier", "type_identifier", "package_identifier"),
    imports=kinds("import_spec"),
    wrappers=("type_declaration", "const_declaration", "var_declaration"),
    doc="",
    contexts=("func f() {\n%s\n}", "%s"),
    folder_modules=("*",),
    unimported="folder",
)

RUST = Language(
    "rust",
    "rust",
    (".rs",),
    (
        Definition("function", kinds("function_item")),
        Definition("declaration", kinds("function_signature_item")),
        Definition("struct", kinds("struct_item", "union_item")),
        Definition("enum", kinds("enum_item")),
        Definition("trait", kinds("trait_item")),
        Definition("impl", kinds("impl_item"), name="type/type/name|type/type|type/name|type"),
        Definition("module", kinds("mod_item")),
        Definition("type", kinds("type_item")),
        Definition("constant", kinds("const_item", "static_item")),
        Definition("macro", kinds("macro_definition")),
    ),
    identifiers=("identifier", "field_identifier", "type_identifier", "shorthand_field_identifier"),
    imports=either(
        kinds("use_declaration"),
        every(kinds("scoped_identifier", "scoped_type_identifier"), outside("use_declaration")),
        every(kinds("mod_item"), {"not": {"has": kinds("declaration_list")}}),
    ),
    comments=("line_comment", "block_comment"),
    attributes={"attribute_item": ""},
    doc=r"///|/\*\*",
    contexts=("%s", "fn f() { %s }"),
    folder_modules=("mod",),
    import_root=r"(?:super\.)+|(?!(?:std|core|alloc)\.)\w+\.",
)

JAVA = Language(
    "java",
    "java",
    (".java",),
    (
        Definition("class", kinds("class_declaration", "record_declaration")),
        Definition("interface", kinds("interface_declaration", "annotation_type_declaration")),
        Definition("enum", kinds("enum_declaration")),
        Definition("method", kinds("method_declaration", "annotation_type_element_declaration")),
        Definition(
            "constructor", kinds("constructor_declaration", "compact_constructor_declaration")
        ),
        Definition(
            "variable", kinds("field_declaration", "constant_declaration"), name="declarator/name"
        ),
    ),
    identifiers=("identifier", "type_identifier"),
    unimported="project",
    comments=("line_comment", "block_comment"),
    doc=r"/\*\*",
    contexts=("%s", "class C { void f() { %s; } }", "class C { %s }"),
)


def _prototype(*pointers: str) -> Definition:
    """The declaration of a function, which may return a pointer. A function pointer is not one."""
    function = every(
        kinds("function_declarator"), {"not": has("declarator", kinds("parenthesized_declarator"))}
    )
    declarator = function
    for _ in range(3):
        declarator = either(function, every(kinds(*pointers), {"has": declarator}))
    declaration = kinds("declaration", "field_declaration")
    rule = every(declaration, {"has": declarator}, outside("compound_statement"))
    return Definition("declaration", rule, name="declarator")


def _with_body(*names: str) -> Rule:
    return every(kinds(*names), has("body", {"regex": r"^\{"}))


_C_DEFINITIONS = (
    Definition("function", kinds("function_definition"), name="declarator"),
    Definition("type", kinds("type_definition"), name="declarator", body=""),
    Definition("struct", _with_body("struct_specifier", "union_specifier")),
    Definition("enum", _with_body("enum_specifier")),
    Definition("macro", kinds("preproc_def", "preproc_function_def"), body="value"),
)
_C_GLOBAL = Definition(
    "variable",
    every(kinds("declaration"), outside("compound_statement", "field_declaration_list")),
    name="declarator",
)

C = Language(
    "c",
    "c",
    (".c", ".h"),
    (*_C_DEFINITIONS, _prototype("pointer_declarator"), _C_GLOBAL),
    identifiers=("identifier", "field_identifier", "type_identifier"),
    imports=kinds("preproc_include"),
    doc="",
    unparsed=("preproc_arg",),
    family="c",
    contexts=("void f() { %s; }", "%s"),
)

CPP = C._replace(
    name="cpp",
    grammar="cpp",
    suffixes=(".cpp", ".cc", ".cxx", ".c++", ".hpp", ".hh", ".hxx", ".h"),
    definitions=(
        *_C_DEFINITIONS,
        Definition("class", _with_body("class_specifier")),
        Definition("namespace", kinds("namespace_definition")),
        Definition("type", kinds("alias_declaration", "concept_definition")),
        _prototype("pointer_declarator", "reference_declarator"),
        _C_GLOBAL,
    ),
    identifiers=(*C.identifiers, "namespace_identifier"),
    wrappers=("template_declaration",),
)


def _call(*names: str) -> Rule:
    return having("call", "target", {"regex": f"^({'|'.join(names)})$"})


def _elixir_function(kind: str, *keywords: str) -> list[Definition]:
    """With a guard, then without. The head is a call, an operator or a bare name."""
    guarded = {"has": every(kinds("arguments"), {"has": has("operator", {"regex": "^when$"})})}
    return [
        Definition(
            kind,
            every(_call(*keywords), *more),
            name=f"{head}/target|{head}/operator|{head}",
            body=":do_block|:arguments/:keywords",
            parameters=f"{head}/:arguments",
        )
        for head, more in ((":arguments/0/left", [guarded]), (":arguments/0", []))
    ]


ELIXIR = Language(
    "elixir",
    "elixir",
    (".ex", ".exs"),
    (
        Definition("module", _call("defmodule", "defprotocol"), ":arguments/0", ":do_block"),
        Definition("impl", _call("defimpl"), ":arguments/0", ":do_block"),
        Definition("test", _call("describe", "test"), ":arguments/:string", ":do_block"),
        *_elixir_function("function", "def", "defp", "defdelegate"),
        *_elixir_function("macro", "defmacro", "defmacrop", "defguard", "defguardp"),
    ),
    identifiers=("identifier",),
    unimported="project",
    attributes={"unary_operator": r"@(doc|spec|impl|deprecated)\b"},
    unparsed=("alias",),
)

# C++ follows C, so it gets `.h`: its grammar reads nearly all C, and the reverse does not hold.
LANGUAGES = (
    *(PYTHON, JAVASCRIPT, TYPESCRIPT, TSX, GO, RUST, JAVA, C, CPP, ELIXIR),
    *(CSHARP, RUBY, PHP, KOTLIN, SWIFT, SCALA, BASH, LUA, VUE, SVELTE),
)
NAMES = ", ".join(dict.fromkeys(language.name for language in LANGUAGES))

_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes}
_ALIASES = {"c#": "csharp", "shell": "bash"}


def language_of(name: str) -> Language | None:
    """The language of a file, by the end of its name."""
    return _BY_SUFFIX.get(name[name.rfind(".") :].lower())


def language_named(typed: str) -> Language:
    """The language that a caller means by a name or a suffix, such as `python` or `py`."""
    word = typed.strip().lower()
    word = _ALIASES.get(word, word)
    named = next((language for language in LANGUAGES if language.name == word), None)
    if found := named or language_of(f".{word.removesuffix('lang')}"):
        return found
    raise ToolError(
        f"{typed[:40]!r} is not a language that Loom parses. Use one of {NAMES}, "
        "or content_search for any other."
    )
