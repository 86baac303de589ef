"""A page on loopback: what was done in a project, buttons that take it back, and its servers.

The page is plain JavaScript and CSS in `static`, with no build step, so restart the command after
an edit. It polls, and pauses while its tab is hidden. `pytest tests/loom/dashboard` drives it in
the `chromium` on PATH, and `scripts/dashboard-picture` makes the manual's picture.
"""
