"""Reloading settings and tool modules when their files change.

Only the tools that a change touches get new workers. A broken file is reported in the log and in
the `warnings` of `server_info`, whose `failed_modules` has each broken module's warning, by path.
"""
