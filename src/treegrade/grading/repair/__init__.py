"""From whatever was handed in to a notebook with the instructor's tests and the student's answers."""
