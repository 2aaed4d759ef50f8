"""The five roles. Each has a prompt file, its hand-offs, and a function that fills in what the plan lacks."""
