"""Command line: arguments, progress and exit codes."""
