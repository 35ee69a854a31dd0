"""All that knows about trees: reference answers, known mistakes and simulated students."""
