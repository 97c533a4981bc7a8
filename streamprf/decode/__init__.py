"""From bytes to blocks of whole records, to columns, to events."""
