"""Marks at rest: saving them, changing them by hand, late penalties, and reading them back."""
