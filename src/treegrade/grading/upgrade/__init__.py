"""Makes a course from the files that treegrade ships, and later merges their new versions into it."""
