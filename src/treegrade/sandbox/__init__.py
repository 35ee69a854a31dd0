"""Runs untrusted notebook code in a confined kernel."""
