"""Finding, installing and starting a model server, and fetching its models."""
