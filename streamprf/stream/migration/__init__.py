"""Fit what a monitor holds to another plan. docs/migrating.md gives the rules."""
