"""Planning around a spec that the user gave, whose declarations stay as they are."""
