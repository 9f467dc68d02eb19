"""The running node and its command line. Private; see docs/interface.md."""
