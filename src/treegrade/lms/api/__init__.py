"""Collects from Canvas and Moodle, and sends grades back, through their web APIs."""
