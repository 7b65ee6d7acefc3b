"""What auditors work with: the queue as a page and a workbook, and a file for each case."""
