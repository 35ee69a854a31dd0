"""What people read in a browser: the desk, marking, the classroom, feedback and the class report."""
