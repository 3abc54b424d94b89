"""Latching alarms and faults, and the messages that announce them."""
