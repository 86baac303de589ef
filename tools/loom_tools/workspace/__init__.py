"""A project's files: which may be touched, how they are found, and how they are written."""

from loom_tools.workspace.workspace import Workspace as Workspace
