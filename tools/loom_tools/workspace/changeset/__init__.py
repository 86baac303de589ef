"""The one way to the disk: lock, read, stage, journal, replace, record. Start at `staging`."""
