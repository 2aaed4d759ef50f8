"""The steps behind a change request."""
