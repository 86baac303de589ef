"""The names of variables, headers and options that usually hold a secret."""

import re

SECRET_NAME = re.compile(
    r"(?i)(?:token|secret|passw(?:or)?d|passphrase|credentials?|key|cookie|authorization"
    r"|(?<![a-z])(?:auth|pat|pass|pwd|sig|signature))(?![a-z])(?![-_]?(?:file|path|dir|url))"
)
