"""What is counted for each window and group, and how it reads as the lines of a snapshot."""
