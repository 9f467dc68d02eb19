"""Peers and slides to try the node against. Private; see docs/interface.md."""
