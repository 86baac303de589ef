"""The sockets in each serving Loom's private folder: one tells its state, one takes hooks."""
