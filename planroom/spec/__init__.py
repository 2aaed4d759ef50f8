"""The spec: a subset of Python that is parsed, compiled to a contract, checked and printed. It is never run."""
