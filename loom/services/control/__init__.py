"""A socket in each serving Loom's private folder, from which its user can read its state."""
