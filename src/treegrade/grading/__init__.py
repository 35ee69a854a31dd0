"""From a submitted folder to marks in the gradebook."""
