"""MCP's requests, answered from a runtime. One SDK server speaks every revision."""

from loom.protocol.server import build

__all__ = ["build"]
