"""Drawing on a given Axes, for `leanfit.plot` and the report alike. No global setting is changed."""
