"""One file a method. `ladder` picks among them."""
