"""Testing your tools: a context for calling a function plainly, and a client in this process."""

from loom.testing.answers import Asked
from loom.testing.client import Client, Reply
from loom.testing.context import RecordingContext

__all__ = ["Asked", "Client", "RecordingContext", "Reply"]
