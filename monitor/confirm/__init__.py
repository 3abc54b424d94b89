"""From detections in single pictures to findings that have held up over time."""
