"""Hidden tests that run outside the kernel of the student whom they mark."""
