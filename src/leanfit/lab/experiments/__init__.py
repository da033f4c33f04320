"""One file an experiment: its simulation, its table, and what to say of them."""
