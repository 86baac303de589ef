"""One feed of file changes, which any number of services can follow."""
