"""What `scripts/pin-release` runs, with the release as its Loom. No test imports it.

It may use the release's private modules, to make sure that nothing of theirs is left out.
"""
