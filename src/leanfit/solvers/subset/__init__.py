"""Best subset: the model of at most k terms, with a proof or else with its gap."""

from leanfit.solvers.subset.schedule import default_sizes, forward_allowance, solve_subsets

__all__ = ["default_sizes", "forward_allowance", "solve_subsets"]
