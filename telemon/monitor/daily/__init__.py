"""The daily solve: OTC on a window, and the estimates that hindsight allows."""
