"""TOML.

- A string keeps its kind of quotes where they can hold the new text, and an integer its base.
- A new key follows the last pair of its table, and is dotted if that pair is. A new mapping gets a
  header after its siblings, or is inline if its neighbours are inline or dotted.
- A table that loses its last member stays, as a header or as `{}`.
- Null, integers past 64 bits, and a scalar in an array of tables are refused.
"""
