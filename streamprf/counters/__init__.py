"""Counts that add and subtract exactly, and the scores that are pure functions of them. No I/O."""
