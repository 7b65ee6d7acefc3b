"""One module a command. Each is imported only when its command runs, so that `--help` is quick."""
