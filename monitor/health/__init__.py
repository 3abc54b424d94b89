"""Whether each camera is really being watched. Pure logic over the times handed in."""
