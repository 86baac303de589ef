"""`loom allow`, without the cost of a process."""

from loom.cli.parser import build_parser


def allow(project, *arguments):
    words = ["allow", *map(str, arguments), "--project", str(project)]
    options = build_parser(["allow"]).parse_args(words)
    assert options.run(options) == 0
