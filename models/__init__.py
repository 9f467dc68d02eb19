"""The method: from the pixels of a slide to its findings. Private; see docs/interface.md."""
