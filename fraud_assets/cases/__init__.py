"""Reviewers' work on cases: the queue, the case database, and the ways in and out of it."""
