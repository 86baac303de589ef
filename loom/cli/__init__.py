"""The `loom` command. Each subcommand is a module with `configure(parser)` and `run(options)`.

Only the one that is asked for is imported: an editor is waiting for `loom mcp`. It waits for
`loom hook` around each of its tools, so that one is run before anything else is imported.
"""

import gc
import io
import os
import sys

_WITHOUT_COLLECTION = ("mcp", "call", "tools", "undo", "rewind", "checkpoint")
"""These make many objects that all stay. Each ends soon, or turns collection on once started."""


def _prepare_streams() -> None:
    # In this order, so that each closed stream gets its own descriptor back, and no file does.
    for name in "stdin", "stdout", "stderr":
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _hook(words: list[str]) -> None:
    """Exit code 2 would block the editor's tool, so not even wrong arguments may give it."""
    try:
        from loom.cli.hook import respond
    except Exception:
        return
    respond(words[0] if words else "")


def main(arguments: list[str] | None = None) -> int:
    _prepare_streams()
    is_the_program = arguments is None
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    if os.name == "nt":
        print("loom: Loom does not run on Windows. Install and run it inside WSL.", file=sys.stderr)
        if arguments[:1] != ["hook"]:
            return 1
        print("{}")  # With no output, Gemini CLI takes standard error for the answer.
        return 0
    if arguments[:1] == ["hook"] and not {"-h", "--help"} & set(arguments):
        _hook(arguments[1:])
        if is_the_program:
            os._exit(0)  # The editor need not wait for the interpreter to tidy up.
        return 0
    if not is_the_program:
        return _run(arguments)
    from loom.bytecode import keep_bytecode

    keep_bytecode()
    if arguments and arguments[0] in _WITHOUT_COLLECTION:
        gc.disable()
    code = _run(arguments)
    gc.freeze()  # Or the exit would search every module for garbage.
    return code


def _run(arguments: list[str]) -> int:
    from loom.cli.parser import build_parser
    from loom.errors import SettingsError

    parser = build_parser(arguments[:1])
    options, rest = parser.parse_known_args(arguments)
    # argparse takes a list of positionals only up to the first option.
    if hasattr(options, "pairs") and not any(word.startswith("-") for word in rest):
        options.pairs += rest
    elif rest:
        getattr(options, "parser", parser).error(f"unknown argument {rest[0]}")
    if not options.command:
        parser.print_help()
        return 0
    try:
        code: int = options.run(options)
        sys.stdout.flush()
    except SettingsError as error:
        print(f"loom: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Or the flush at exit could fail again.
        if isinstance(error, BrokenPipeError):  # As in `loom tools | head -1`.
            return 141
        print(f"loom: {error}", file=sys.stderr)
        return 1
    return code
