"""A run's snapshots read back, for pictures, reports and explanations."""
