"""The kernel's sandbox: what it grants, decided in the server, and entering it, in a worker."""
