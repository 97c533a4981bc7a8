"""Find files, know them again, and follow them through rotation."""
