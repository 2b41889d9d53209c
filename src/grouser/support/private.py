"""Folders in shared places, such as /tmp, that no other user can put files into."""

import errno
import os
import stat
import sys
from pathlib import Path


def make_private(folder: Path) -> None:
    """Make the folder, or raise an OSError if somebody else has it. On Windows, temporary folders are a user's own."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    found = folder.lstat()
    if sys.platform != "win32" and (
        not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o022
    ):
        raise PermissionError(errno.EACCES, "it is not a folder that only you can write")
