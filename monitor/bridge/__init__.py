"""`shipfire bridge`: an ordinary subscriber that speaks NMEA 0183 Bridge Alert Management."""
