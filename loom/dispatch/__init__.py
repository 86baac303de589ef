"""The path of a call: router, pools and workers. Worker processes import this package."""
