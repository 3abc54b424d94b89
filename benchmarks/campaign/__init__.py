"""The parts of the fault campaign. The tests run them in short form."""
