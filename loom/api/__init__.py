"""The Python API: `Server`, a started server, and questions for the client."""
