"""What is solved: the design, the loss, the penalty, and the path that answers them."""
