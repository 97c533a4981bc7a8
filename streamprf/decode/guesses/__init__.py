"""Guess which column plays which role: candidates by name, judged by their values and by each other."""
