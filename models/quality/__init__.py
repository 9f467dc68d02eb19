"""These checks of quality warn of a slide, or withhold its grade."""
