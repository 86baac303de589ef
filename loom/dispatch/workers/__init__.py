"""Running a tool: the actors in the server, and the process that one of them owns.

`child`, `execute` and `dispatch.locate` run in every worker process, so they import little.
"""
