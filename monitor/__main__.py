"""`python -m monitor` is the `shipfire` command."""

from monitor.cli.main import main

main()
