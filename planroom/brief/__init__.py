"""Reads a document into the pieces of a brief. What a sentence means is left to the PM."""
