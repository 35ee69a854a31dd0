"""Stored marks: saving them, changing them by hand, late penalties, and reading them back."""
