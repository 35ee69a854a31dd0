"""Runs a repaired notebook and reads its marks. Nothing here writes to the course."""
