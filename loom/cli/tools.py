"""`loom tools`."""

import json
from argparse import ArgumentParser, Namespace

from loom.cli.common import add_server_options, server_from
from loom.cli.progress import working


def configure(parser: ArgumentParser) -> None:
    add_server_options(parser)
    parser.add_argument("--json", action="store_true", help="print what tools/list gives")


def run(options: Namespace) -> int:
    with working("Loading tools"), server_from(options).start() as running:
        listings = running.tools()
    if options.json:
        print(json.dumps(listings, indent=2, ensure_ascii=False))
        return 0
    for listing in listings:
        schema = listing["inputSchema"]
        fields = (key + "*" * (key in schema.get("required", ())) for key in schema["properties"])
        summary = listing["description"].partition("\n")[0].partition(". ")[0].removesuffix(".")
        print(f"{listing['name']}({', '.join(fields)})\n    {summary}.")
    return 0
