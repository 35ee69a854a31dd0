"""Checks for `impurity`: numbers worked by hand, the measures in code, and the search for a split."""
