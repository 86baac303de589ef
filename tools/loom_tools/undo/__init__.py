"""Taking changes back and bringing them back. `timeline` and `report` only read."""
