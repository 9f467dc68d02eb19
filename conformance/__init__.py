"""This package holds peers and slides to try the node against. It is private; see docs/interface.md."""
