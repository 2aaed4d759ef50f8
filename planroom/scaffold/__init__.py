"""Turns a plan into a project that runs, with no model."""
