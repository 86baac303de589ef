"""The record of what was done in a project. `service` writes it, and `timeline` reads it."""
