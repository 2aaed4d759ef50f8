"""The steps that plan a change to existing code, in place of a new product's design."""
