"""Learning management systems: their downloads in, their grade files out."""
