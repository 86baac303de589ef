"""The parts of a server that last longer than a call, one folder each."""
