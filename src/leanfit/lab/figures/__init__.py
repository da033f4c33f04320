"""One file an experiment: `draw` fills a figure from its result."""
