"""Sizes past which input is refused. Each is well above real use."""

IDEA_CHARS = 200_000
SMALL_FILE_BYTES = 1_000_000  # .env, idea and team files
DOCUMENT_BYTES = 50_000_000  # .docx, .rtf and PDF, which may hold pictures
PLAN_FILE_BYTES = 50_000_000
CONTEXT_FILES = 50_000
CONTEXT_BYTES = 200_000_000
CONTEXT_FILE_BYTES = 1_000_000  # larger files appear in the map, but are not read
REPLY_CHARS = 200_000
JSON_DEPTH = 64
