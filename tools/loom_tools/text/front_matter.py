"""Where a Markdown file's front matter lies: YAML between `---` lines, or TOML between `+++`."""

import re

# A blank line after `---` makes it a horizontal rule, unless a key comes next.
_YAML = re.compile(
    r"---[ \t]*+\r?\n(?=[ \t]*+\S|\s*+(?:[\w-]++:\s|---))"
    r"(?P<inside>(?:.*+\n)*?)(?:---|\.\.\.)[ \t]*+\r?$",
    re.MULTILINE,
)
_TOML = re.compile(r"\+\+\+[ \t]*+\r?\n(?P<inside>(?:.*+\n)*?)\+\+\+[ \t]*+\r?$", re.MULTILINE)


def find_front_matter(text: str) -> re.Match[str] | None:
    """The front matter with its fences. The group `inside` is what lies between them."""
    return _YAML.match(text) or _TOML.match(text)
