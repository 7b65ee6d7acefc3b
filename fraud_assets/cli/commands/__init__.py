"""One module a command: its help as the docstring, `add_arguments` and `main`.

All are imported for `--help`, so each imports what is slow inside `main`.
"""
