"""A model that cannot keep to the notation dictates the spec: it fills in forms, and code prints what they say."""
