"""`treegrade live`: hand-ins from the browser, graded as they arrive, and the board for the projector."""
