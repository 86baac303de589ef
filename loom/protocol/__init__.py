"""MCP's requests, answered from an `Offering`. One SDK server speaks every revision."""
