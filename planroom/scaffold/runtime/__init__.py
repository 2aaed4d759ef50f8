"""What every project of this kind shares. Only defaults.py depends on the spec."""

PACKAGE = __name__.partition(".")[0]
