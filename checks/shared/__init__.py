"""Checks that several assignments use."""
