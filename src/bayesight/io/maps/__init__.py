"""Writing maps and their legends."""
