"""`python -m training` is `shipfire-train`."""

from training.cli import main

main()
