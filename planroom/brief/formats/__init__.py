"""Each module turns one kind of document into Markdown, with `to_markdown(data)`."""
