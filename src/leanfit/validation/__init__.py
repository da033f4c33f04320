"""Held-out errors from any scheme, and the rules that choose by them."""
