"""YAML, edited by splicing the text at the positions that the parser reports.

Reading:

- Scalars are read as YAML 1.2 reads them: `on` and `no` are strings, and `0644` is 644. Numbers
  may hold `_`. Dates stay strings. A tag such as `!Ref` is not part of the data: it is
  among the remarks, as is a spelling such as `0644`.
- Aliases and `<<` are expanded. A file of several documents is a list, and an empty one is null.
- A template's `{{ b }}`, and a key that is itself a collection, are read as their text. Other
  template syntax outside strings gives `parse_error`.
- A repeated key, an alias inside its own anchor, and an anchor name with more than letters,
  digits, `-` and `_` give `parse_error`. More than 200 levels, or aliases that expand past 8 MiB,
  give `too_large`.

Writing:

- A string keeps its quotes or its block style where they can hold the new text. One that YAML 1.1
  or 1.2 would take for something else (`no`, `1.10`, `12:30`, `2024-01-01`) is quoted. One of
  several lines becomes a `|` block where it can.
- A value keeps its anchor, and the comment on its line. It keeps a tag such as `!Ref` unless it
  changes between scalar, list and mapping, and one such as `!!str` unless it changes type.
- Setting a collection rewrites only the parts that differ, so keys that stay keep their order.
- New entries take the indentation, quotes, flow or block style and line ends of their neighbours.
- A removed entry takes its own lines with it. Comments above it stay. A collection that loses its
  last entry becomes `{}` or `[]`.
- A moved or copied value keeps its tags and the spelling of plain scalars, but not its comments.
- An edit through an alias or `<<` changes only the place that it names, which gets its own copy.
  Removing an inherited key replaces the `<<` with copies of the other keys.
- An edit of an anchored value reaches the places that use it. An anchor in use cannot be removed.
- A file of several documents cannot be cut to one, since its data would stop being a list.
- Two things outside an edit can change, both to keep a block scalar's value. One that ends a file
  with no final newline gets `-` in its header when something is added after it. Blank lines or an
  indented comment that a removal would bring into one are dropped or moved left.
"""

from loom_tools.documents.yaml.document import YamlDocument as YamlDocument
