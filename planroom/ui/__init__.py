"""The terminal and web views: readers of events."""
