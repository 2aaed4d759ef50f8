"""Your own code. Import the records, the values and the refusals from ..generated."""
