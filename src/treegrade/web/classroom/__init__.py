"""The pages of a live lesson: for students, the projector and the instructor."""
