"""Defaults and limits that the command's help shows, kept apart from the slow imports of the code that uses them."""

SIMILARITY = 90.0  # per cent; the Ship-Fire Net paper's limit for duplicates
SHARES = (70.0, 20.0, 10.0)  # train, val and test
MAX_COUNT = 1_000_000
