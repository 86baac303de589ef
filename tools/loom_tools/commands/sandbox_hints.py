"""Telling when a command may have failed on the sandbox, and naming the setting."""

import re

_REFUSED = (
    r"(?i)permission denied|operation not permitted|\bEACCES\b|\bEPERM\b|not writable"
    r"|unable to create temporary object directory"  # All that `git push` says of it.
    r"|rejected by your operating system|error writing to the directory"  # The end of npm's.
)
_OFFLINE = r"(?i)resolv|resolution|connect|network|getaddrinfo|socket|\bEAI_"


def sandbox_notes(output: str, sandboxed: bool, network: bool) -> list[str]:
    """For a command that failed. The kernel's refusal looks like any other, so these are hints."""
    notes = []
    refused = re.search(_REFUSED, output)
    if sandboxed and refused:
        notes.append(
            "the sandbox lets commands write only to the project, the temp folder and package "
            "caches, and signal only their own processes; the user can add a path to "
            "[shell] writable, or set [shell] sandbox = false"
        )
    if sandboxed and not network and (refused or re.search(_OFFLINE, output)):
        notes.append("the network is cut, loopback too, by [shell] network = false")
    return notes
