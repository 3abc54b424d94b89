"""Simulated flames, smoke and a deck scene. They supply pixels, never detections."""
