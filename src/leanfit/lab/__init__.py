"""The experiments of *Learning From Data*, rerun."""
