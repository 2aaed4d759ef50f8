"""Existing code and documents, for plans that change them."""
