"""Files to columns, and columns to terms."""
