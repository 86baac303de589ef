"""What the hook's tool asks of its service."""

from loom_tools.api.requests import Request
from loom_tools.api.result import Result

RECORD: Request[[], Result] = Request("hook_record", Result._make)
"""Do in the history what this call's moment requires."""
IS_OWN_SERVER: Request[[str], bool] = Request("hook_is_own_server", bool)
"""Whether the editor behind this call started the server that has this scratch folder."""
