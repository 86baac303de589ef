"""A throw-away home folder."""

import os


def move_into(home, monkeypatch):
    """Make it the home folder, and drop the variables that would lead to the user's own things."""
    for name in os.environ.keys() - {"LOOM_PORTABLE"}:
        if name.startswith(("LOOM_", "XDG_", "OTEL_", "GIT_", "ANTHROPIC_", "OPENAI_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("LOOM_DIAGNOSTICS", "off")  # Or each edit would start a language server.
    monkeypatch.setenv("SHELL", "/bin/sh")
    (home / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"
    )
    return home
