"""The answer keys: one folder for each assignment. Students never get this folder."""
