"""Running a program for a tool, and reporting its output."""
