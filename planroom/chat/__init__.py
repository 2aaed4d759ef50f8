"""Conversations with one agent or a team."""
