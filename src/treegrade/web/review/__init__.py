"""Marking by hand in the browser: question by question, with no names, by several markers at once."""

from treegrade.web.review import pages, saves, shares

BLUEPRINTS = [pages.blueprint, saves.blueprint, shares.blueprint]
