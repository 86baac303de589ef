"""One history of a project's files, whoever changed them.

The baseline holds the last known state of each covered path. Catching up compares the disk with
it, and records the difference as a change. The changeset only drops a whole record into a folder,
so no write waits for this store or can fail on it; catching up takes those records in.

It never writes to `.git`.
"""
