"""The version of gleason-node stands here alone. The build reads it, and every result names it."""

VERSION = "0.2.0"
