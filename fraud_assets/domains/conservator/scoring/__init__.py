"""The ranking: signals measured against peers and the person's own past, weighed by rehearsal on planted schemes."""
