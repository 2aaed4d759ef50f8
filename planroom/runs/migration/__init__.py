"""Reads what formats 1 and 2 saved as today's format. Nothing outside this package knows them."""
