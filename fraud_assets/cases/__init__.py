"""Reviewers' outcomes: the one thing in the home folder that cannot be rebuilt."""
