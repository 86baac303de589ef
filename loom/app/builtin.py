"""The built-in tools, in the order that they are listed: Python name, and module."""

CORE = {
    "FileRead": "loom_tools.files.read",
    "FileWrite": "loom_tools.files.write",
    "FileEdit": "loom_tools.files.edit",
    "FileSearch": "loom_tools.search.files",
    "ContentSearch": "loom_tools.search.content",
    "DirectoryList": "loom_tools.files.listing",
    "Shell": "loom_tools.shell.tool",
    "Git": "loom_tools.git.tool",
    "DecisionLog": "loom_tools.decisions.log",
    "DecisionQuery": "loom_tools.decisions.query",
    "SubAgent": "loom_tools.agent.tool",
}

FULL = {
    **CORE,
    "ShellJob": "loom_tools.shell.job",
    "ExecutePlan": "loom_tools.plans.tool",
    "Undo": "loom_tools.undo.tool",
    "DocGet": "loom_tools.documents.tools",
    "DocSet": "loom_tools.documents.tools",
    "Claim": "loom_tools.claims.tool",
    "Code": "loom_tools.code.tool",
    "ServerInfo": "loom.app.server_info",
}

COMPANION = (
    "Code",
    "ExecutePlan",
    "DocGet",
    "DocSet",
    "Undo",
    "DecisionLog",
    "DecisionQuery",
    "Claim",
    "SubAgent",
)
"""What editors lack, when they have their own tools to read, edit, search and run commands."""
