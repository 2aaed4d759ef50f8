"""Sizes past which input is refused. Each is well above real use."""

IDEA_CHARS = 200_000
SMALL_FILE_BYTES = 1_000_000  # .env and team files, and a brief's text without its pictures
DOCUMENT_BYTES = 50_000_000  # a brief's file, which may hold pictures
DOCUMENT_XML_BYTES = 20_000_000  # a .docx once it is unpacked, without its pictures
DOCUMENT_MEMORY_BYTES = 500_000_000  # for converting a .docx, .rtf, PDF or HTML file
DOCUMENT_CPU_SECONDS = 15
PLAN_FILE_BYTES = 50_000_000
CONTEXT_FILES = 50_000
CONTEXT_BYTES = 200_000_000
CONTEXT_FILE_BYTES = 1_000_000  # larger files appear in the map, but are not read
REPLY_CHARS = 200_000
JSON_DEPTH = 64
