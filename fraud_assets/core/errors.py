"""Faults that a user can mend."""


class UserError(Exception):
    """Shown without a traceback, and logged: it names files, lines and columns, but quotes no cell."""
