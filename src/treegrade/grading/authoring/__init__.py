"""Tools for whoever writes an assignment: sample answers, trial runs and simulated students."""
