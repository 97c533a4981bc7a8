"""Steps between decoding and events, which serve every format and source."""
