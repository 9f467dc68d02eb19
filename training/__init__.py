"""From labelled tissue to a model bundle. Private; see docs/interface.md."""
