"""A released import path."""

from loom_tools.workspace.changeset.staging import changeset as changeset
