"""What people read in a browser: feedback, the class report, review and the live board."""
