"""Readers who were granted a file keep their access when it is replaced, and nobody else gains any."""

import ctypes
import logging
import os
import shutil
import struct
import sys
from contextlib import suppress
from pathlib import Path

from fraud_assets.core.home import WINDOWS_ACL

log = logging.getLogger(__name__)

# Linux keeps an access list as a version number, then entries of kind, permissions and id.
_ACL, _ENTRY, _NO_ID = "system.posix_acl_access", struct.Struct("<HHI"), 0xFFFFFFFF
_OWNER, _GROUP, _NAMED_GROUP, _MASK, _OTHERS = 1, 4, 8, 16, 32


def copy_access(old: Path, new: Path) -> None:
    if sys.platform == "win32":
        # Where a share lets nobody change a list, the new file stays private, which is the safe side.
        system, size = ctypes.WinDLL("advapi32", use_last_error=True), ctypes.c_ulong()
        system.GetFileSecurityW(str(old), WINDOWS_ACL, None, 0, ctypes.byref(size))
        found = ctypes.create_string_buffer(size.value)
        is_read = system.GetFileSecurityW(str(old), WINDOWS_ACL, found, size, ctypes.byref(size))
        if not (is_read and system.SetFileSecurityW(str(new), WINDOWS_ACL, found)):
            log.warning("%s: grant it to its readers again (%s)", old, ctypes.WinError(ctypes.get_last_error()))
        return
    before = old.stat()
    shutil.copystat(old, new)  # with the access list
    os.utime(new)
    if before.st_uid != new.stat().st_uid:
        with suppress(PermissionError):
            os.chown(new, before.st_uid, -1)
    if before.st_gid != new.stat().st_gid:
        try:
            os.chown(new, -1, before.st_gid)
        except PermissionError:
            _grant_by_list(new, before.st_gid)


def _grant_by_list(path: Path, group: int) -> None:
    """Only a member can give a file to a group, but on Linux its owner can name any group in its access list."""
    mode = path.stat().st_mode
    if sys.platform == "linux":
        rights = {(_OWNER, _NO_ID): mode >> 6 & 7, (_OTHERS, _NO_ID): mode & 7}
        rights |= dict.fromkeys([(_GROUP, _NO_ID), (_MASK, _NO_ID)], mode >> 3 & 7)
        with suppress(OSError):
            rights = {(kind, who): may for kind, may, who in _ENTRY.iter_unpack(os.getxattr(path, _ACL)[4:])}
        rights[_NAMED_GROUP, group] = rights.get((_NAMED_GROUP, group), 0) | rights[_GROUP, _NO_ID]
        rights[_GROUP, _NO_ID] = 0
        entries = b"".join(_ENTRY.pack(kind, may, who) for (kind, who), may in sorted(rights.items()))
        with suppress(OSError):
            os.setxattr(path, _ACL, struct.pack("<I", 2) + entries)
            return
    path.chmod(mode & 0o707)  # no lists here, and the group's rights must not pass to ours
