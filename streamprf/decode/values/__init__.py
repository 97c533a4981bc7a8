"""Turn decoded values into labels, numbers and times, the same way for every format."""
