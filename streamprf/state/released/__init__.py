"""Readers of what earlier releases wrote and this one does not. They stay for ever."""
