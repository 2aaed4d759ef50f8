"""Runs a plan's scenarios against any implementation."""
