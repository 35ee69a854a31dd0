"""A live lesson without its pages: the journal of hand-ins, and the warm queue that grades them."""
