"""The watchkeeper's console: a web page served by the daemon."""
