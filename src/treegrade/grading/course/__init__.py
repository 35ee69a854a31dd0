"""The course folder and its assignments, as the instructor made them."""
