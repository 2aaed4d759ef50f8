"""What every project of this kind shares. Nothing here depends on the spec."""

PACKAGE = __name__.partition(".")[0]
