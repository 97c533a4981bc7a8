"""Tell how a log is written, cut it into whole records, and decode the wanted columns."""
