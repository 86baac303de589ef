"""Questions for the project's language servers, in the Language Server Protocol's own terms."""

from loom_tools.lsp.asking import Answers as Answers
from loom_tools.lsp.asking import Failed as Failed
from loom_tools.lsp.asking import ask as ask
