"""Where snapshots and alerts go: JSON Lines, CSV, the terminal, Prometheus and webhooks."""
