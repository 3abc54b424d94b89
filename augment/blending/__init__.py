"""Blending: cut ships out, put them on seas, and carry their fire and smoke boxes along."""
