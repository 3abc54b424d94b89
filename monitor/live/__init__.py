"""The running daemon: threads, sockets and clocks around the pure stages."""
