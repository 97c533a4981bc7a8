"""Fit what a stream holds to another plan. docs/migrating.md gives the rules."""
