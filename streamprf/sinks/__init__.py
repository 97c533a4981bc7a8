"""Where snapshots go: JSON Lines, CSV, the terminal and Prometheus."""
