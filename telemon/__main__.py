"""`python -m telemon`."""

from telemon.cli import main

main()
