"""The public `Monitor`: a stream and the runner's commit, fed by calls."""
