"""The public `Monitor`: a thin front over the monitor package and the runner's commit."""
