"""The gateway: the user's other MCP servers, supervised, with their tools published as Loom's."""
