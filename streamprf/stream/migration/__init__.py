"""Fit what a stream holds to another plan. docs/state.md gives the rules."""
