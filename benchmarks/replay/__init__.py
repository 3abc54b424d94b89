"""Footage that tests the alarm logic, made from real clips and pictures."""
