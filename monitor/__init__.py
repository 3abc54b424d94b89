"""The shipfire daemon and the operator's commands."""
