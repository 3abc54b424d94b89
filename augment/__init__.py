"""Making datasets: import, de-duplicate, split, cut out and blend."""
