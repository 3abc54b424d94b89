"""The `shipfire` command."""
