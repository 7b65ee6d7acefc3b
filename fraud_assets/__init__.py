"""Short, explained, trustworthy review queues from raw extracts."""
