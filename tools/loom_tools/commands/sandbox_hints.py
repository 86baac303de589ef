"""Telling when a command may have failed on the sandbox, for the server to name the repair."""

import re

REFUSED = (
    r"(?i)permission denied(?! \((?:publickey|password|keyboard|gssapi)|, please try)"  # Not ssh's.
    r"|operation not permitted|\bEACCES\b|\bEPERM\b|not writable"
    r"|rejected by your operating system|error writing to the directory"  # The end of npm's.
)
PUSH_REFUSED = r"unable to create temporary object directory|remote: .*Permission denied"
"""Git gives no cause when it cannot write to a local remote."""
_OFFLINE = r"(?i)resolv|resolution|connect|network|getaddrinfo|socket|\bEAI_"

SANDBOX_HINT = (
    "the sandbox lets commands write only where server_info says, and signal only their own "
    "processes; the user can add a folder with `loom allow PATH --write`, or in [shell] writable"
)
"""Where the output names the path, the server puts the exact command in its place."""


def sandbox_notes(output: str, sandboxed: bool, network: bool) -> list[str]:
    """For a command that failed. The kernel's refusal looks like any other, so these are hints."""
    notes = []
    refused = re.search(REFUSED, output) or re.search(PUSH_REFUSED, output)
    if sandboxed and refused:
        notes.append(SANDBOX_HINT)
    if sandboxed and not network and (refused or re.search(_OFFLINE, output)):
        notes.append("the network is cut, loopback too, by [shell] network = false")
    return notes
