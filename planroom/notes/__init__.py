"""What a senior engineer would ask, one concern to a file."""
