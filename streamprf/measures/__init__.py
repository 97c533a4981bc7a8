"""Each measure defined once. Snapshots, alerts, Prometheus, the terminal and river go by `table`."""
