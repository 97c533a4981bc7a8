"""The YAML config and the command line, checked and turned into plain arguments."""
