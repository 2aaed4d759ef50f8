"""A scripted model, the server that serves it, and a plan that passes every check."""
