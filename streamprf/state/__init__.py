"""Saved state: versioned JSON that opens in every later release. docs/state.md describes the format."""
