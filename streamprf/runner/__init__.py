"""The loop that ties inputs, stream and outputs together, and the order in which it commits."""
