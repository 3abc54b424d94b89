"""Real parts for benchmarks and tests to run the daemon against: footage, an RTSP server, the daemon itself."""
