"""Ship-Fire Net and its three modules."""
