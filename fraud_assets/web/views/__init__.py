"""One module a part of the workbench."""
