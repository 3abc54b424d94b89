"""The engine: batches of uint8 pictures in, boxes out."""
