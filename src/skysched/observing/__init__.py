"""At the telescope: one visit at a time."""
