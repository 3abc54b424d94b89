"""`shipfire check`: whether these cameras, this config and this computer make a working alarm."""
