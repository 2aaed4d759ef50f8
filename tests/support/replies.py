"""Words of each planning step's instruction, and builders of the replies that a test scripts for it."""

CLAUSES, STATE, KIND, OUTLINE = "Say what each part", "Answer in the same way", "Does the user ask for", "a short name"
STATEMENTS, COLUMNS, SIGNATURE = "its SQLite statement", "Write the SQLite columns", "Specify the function"
EXAMPLE, SERVED = "Give one tiny example", "Can a user do that"
BREAKS, GIVES, STEPS = "allows or forbids", "Work out briefly", "work it out step by step"


def in_order(*values):
    """A reply that gives these values for the keys that the call asks about."""
    return lambda call: dict(zip(call.schema["properties"], values, strict=True))


def functions(**statements):
    return [{"name": name, "sql": sql} for name, sql in statements.items()]


def feature(text):
    return {"is": "feature", "text": f"A user can {text}"}
