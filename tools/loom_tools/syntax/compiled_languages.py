"""C#, Kotlin, Swift and Scala, in the terms of `grammar.py`."""

from loom_tools.syntax import respelling
from loom_tools.syntax.grammar import Definition, Language, Rule, child_of, every, kinds

_ACCESSORS = "accessors|value"

CSHARP = Language(
    "csharp",
    "csharp",
    (".cs", ".csx"),
    (
        Definition("namespace", kinds("namespace_declaration")),
        Definition("class", kinds("class_declaration", "record_declaration")),
        Definition("struct", kinds("struct_declaration")),
        Definition("interface", kinds("interface_declaration")),
        Definition("enum", kinds("enum_declaration")),
        Definition("type", kinds("delegate_declaration")),
        Definition("method", kinds("method_declaration")),
        Definition("function", kinds("local_function_statement")),
        Definition("constructor", kinds("constructor_declaration", "destructor_declaration")),
        Definition("method", kinds("operator_declaration"), name="operator"),
        Definition("method", kinds("conversion_operator_declaration"), name=":operator"),
        Definition("property", kinds("indexer_declaration"), name=":this", body=_ACCESSORS),
        Definition("property", kinds("property_declaration", "event_declaration"), body=_ACCESSORS),
        Definition(
            "field",
            every(
                kinds("variable_declarator"),
                child_of(
                    kinds("variable_declaration"),
                    kinds("field_declaration", "event_field_declaration"),
                ),
            ),
        ),
    ),
    identifiers=("identifier",),
    wrappers=("variable_declaration", "field_declaration", "event_field_declaration"),
    doc=r"///|/\*\*",
    contexts=(
        "class C { void f() { %s; } }",
        "class C { void f() { _ = %s; } }",
        "%s",
        "class C { %s }",
    ),
    unimported="project",
    respellings=(respelling.first_branches,),
)


def _with_keyword(kind: str, keyword: str) -> Rule:
    """Some grammars have one kind of node for classes, enums and the like."""
    return every(kinds(kind), {"has": {"regex": f"^{keyword}$"}})


def _kotlin_type(kind: str, rule: Rule) -> Definition:
    return Definition(kind, rule, ":type_identifier", ":class_body|:enum_class_body")


_KOTLIN_RECEIVER = "receiver/:user_type|receiver/:nullable_type/:user_type"
_MEMBER_OR_GLOBAL = child_of(kinds("source_file", "class_body", "enum_class_body"))

KOTLIN = Language(
    "kotlin",
    "kotlin",
    (".kt", ".kts"),
    (
        _kotlin_type("interface", _with_keyword("class_declaration", "interface")),
        _kotlin_type("enum", _with_keyword("class_declaration", "enum")),
        _kotlin_type("class", kinds("class_declaration", "object_declaration")),
        _kotlin_type("type", kinds("type_alias")),
        Definition(
            "function",
            kinds("function_declaration"),
            name=":simple_identifier",
            body=":function_body",
            owner=_KOTLIN_RECEIVER,
        ),
        Definition("constructor", kinds("secondary_constructor"), ":constructor", ":{"),
        Definition(
            "variable",
            every(kinds("property_declaration"), _MEMBER_OR_GLOBAL),
            name=":variable_declaration/:simple_identifier",
            owner=_KOTLIN_RECEIVER,
        ),
    ),
    identifiers=("simple_identifier", "type_identifier", "interpolated_identifier"),
    comments=("line_comment", "multiline_comment"),
    trailers=("getter", "setter"),
    doc=r"/\*\*",
    unimported="project",
    family="java",
    respellings=(respelling.kotlin,),
    lags=True,
)

SWIFT = Language(
    "swift",
    "swift",
    (".swift",),
    (
        Definition("impl", _with_keyword("class_declaration", "extension")),
        Definition("struct", _with_keyword("class_declaration", "struct")),
        Definition("enum", _with_keyword("class_declaration", "enum")),
        Definition("class", kinds("class_declaration")),
        Definition("interface", kinds("protocol_declaration")),
        Definition("type", kinds("typealias_declaration", "associatedtype_declaration")),
        Definition("function", kinds("function_declaration")),
        Definition("declaration", kinds("protocol_function_declaration")),
        Definition(
            "declaration", kinds("protocol_property_declaration"), "name/:simple_identifier"
        ),
        Definition("constructor", kinds("init_declaration", "deinit_declaration"), ":init|:deinit"),
        Definition("method", kinds("subscript_declaration"), ":subscript", ":computed_property"),
        Definition(
            "variable",
            every(kinds("property_declaration"), _MEMBER_OR_GLOBAL),
            name="name/:simple_identifier",
            body=":computed_property",
        ),
    ),
    identifiers=("simple_identifier", "type_identifier"),
    comments=("comment", "multiline_comment"),
    doc=r"///|/\*\*",
    unimported="project",
    reopened=("impl",),
    respellings=(respelling.swift, respelling.first_branches),
    lags=True,
)

SCALA = Language(
    "scala",
    "scala",
    (".scala", ".sc", ".sbt"),
    (
        Definition("namespace", kinds("package_object")),
        Definition("class", kinds("class_definition")),
        Definition("object", kinds("object_definition")),
        Definition("trait", kinds("trait_definition")),
        Definition("enum", kinds("enum_definition")),
        Definition("type", kinds("type_definition")),
        Definition("function", kinds("function_definition")),
        Definition("declaration", kinds("function_declaration", "val_declaration")),
        Definition("variable", kinds("given_definition")),
        Definition(
            "variable",
            every(
                kinds("val_definition", "var_definition"),
                child_of(kinds("compilation_unit", "template_body", "enum_body")),
            ),
            name=":identifier",
        ),
    ),
    identifiers=("identifier", "type_identifier"),
    comments=("comment", "block_comment"),
    doc=r"/\*\*",
    unimported="project",
    family="java",
    lags=True,
)
