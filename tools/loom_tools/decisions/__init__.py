"""The tools that log and query decisions, and their exchange with other clones."""
