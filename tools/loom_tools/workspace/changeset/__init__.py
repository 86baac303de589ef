"""The one way to the disk: lock, read, stage, journal, replace, record. Start at `staging`.

A writer publishes its paths in the journal, and waits only for one that wants the same files. It
stages in memory, and answers `stale` if another program has changed a file since it was read. The
old and new content go into one record. New content is written to `.loom-ID-N.tmp`, and once all is
synced, each is renamed over its file. One line in the journal then makes the change stand.

A file is overwritten in place if a rename would lose its hard links or its owner, or if its folder
is not writable. Otherwise its extended attributes are copied, and on Linux its ACLs. Folders are
not synced. Locks hold only between Loom processes that share a state folder.

A change that was not committed is taken back: by its writer on an error or SIGTERM, by its server
if the writer is killed, and else by the next Loom that can write. A project that was renamed or
unmounted is repaired when it is back. If a repair fails, each call says so and tries again.
"""
