"""Judging a model on labelled pictures and clips."""
