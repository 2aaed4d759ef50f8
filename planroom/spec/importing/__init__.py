"""Turns an OpenAPI 3.0, 3.1 or Swagger 2.0 description into a spec, and lists all that the spec does not hold."""
