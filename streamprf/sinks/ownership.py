"""Which files may be written over, and who may read what is written."""

import os
import stat


def mode_for_copies(log: os.stat_result, groups: set[int]) -> int:
    """The most that a file may allow which holds the log's rows, and belongs to one of the groups."""
    if not stat.S_ISREG(log.st_mode):  # a pipe's mode says nothing about what flows through it
        return 0o666
    if log.st_mode & stat.S_IRGRP and log.st_mode & stat.S_IROTH:
        return 0o666
    return 0o660 if log.st_mode & stat.S_IRGRP and groups == {log.st_gid} else 0o600
