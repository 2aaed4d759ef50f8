"""Modules that a scaffolded project gets as they are. They import nothing of Planroom."""
