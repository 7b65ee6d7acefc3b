PYTHON ?= python3

.PHONY: demo quick test lint setup

demo quick test lint setup:
	$(PYTHON) tasks.py $@
