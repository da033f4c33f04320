"""From the evidence to E_out's three parts, a verdict, and the words for it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from leanfit.remedies.diagnosis import Remedy, Verdict
from leanfit.remedies.ranking import EXACT, is_recommended
from leanfit.remedies.trials import Reading
from leanfit.remedies.variants import Effect, Variant

_TELLING_GAIN = 0.05  # the share of E_out by which a recommended remedy settles the verdict
_MUCH_VARIANCE = 0.25  # of E_out
_MUCH_MISSED = 0.15  # the share of E_out that is deterministic noise
_LIKELY = 2.0  # standard errors
_NEARLY_SEPARATED = 0.03  # of the constant's error; classes lose no more than this to variance


@dataclass(frozen=True, eq=False)
class Evidence:
    own: Reading
    constant: Reading
    tried: list[Variant]
    classifies: bool

    @cached_property
    def limit(self) -> float:
        """With unlimited rows, a model does at least as well as any simpler one."""
        return min([self.own.limit, *(one.trial.reading.limit for one in self._with("simpler"))])

    @property
    def variance(self) -> float:
        return self.own.e_out - self.limit

    @cached_property
    def stochastic_noise(self) -> float:
        """The limit of the richer model that validates best. Others may well have exploded."""
        richer = self._best(self._with("richer"))
        return min(self.limit, richer.limit) if richer else self.limit

    @property
    def deterministic_noise(self) -> float:
        return self.limit - self.stochastic_noise

    @cached_property
    def verdict(self) -> Verdict:
        """A measured gain speaks first. Without one, a large part of E_out does."""
        own, constant = self.own, self.constant
        if own.e_out <= EXACT * constant.e_out or not constant.e_out:
            return "good"
        simpler, richer = self._gain("simpler"), self._gain("richer")
        if max(simpler, richer) >= _TELLING_GAIN * own.e_out:
            is_richer = richer > simpler and (
                not simpler or self.deterministic_noise > self.variance
            )
            return "underfit" if is_richer else "overfit"
        least = _NEARLY_SEPARATED * constant.e_out * self.classifies
        if self.variance > max(_MUCH_VARIANCE * own.e_out, least, self.deterministic_noise):
            return "overfit"
        best = self._offered("richer")
        is_likely = best and own.e_out - best.e_out > _LIKELY * best.doubt(own)
        is_much = self.deterministic_noise > _MUCH_MISSED * own.e_out
        return "underfit" if is_likely and is_much else "good"

    @property
    def has_no_signal(self) -> bool:
        """Whether no model tried did noticeably better than a constant."""
        readings = [self.own, *(one.trial.reading for one in self.tried)]
        constant = self.constant
        return all(constant.e_out - one.e_out <= _LIKELY * one.doubt(constant) for one in readings)

    def explanation(self) -> str:
        own, verdict = self.own, self.verdict
        if not self.constant.e_out:
            return "The target is constant, so there is nothing to explain."
        if own.e_out <= EXACT * self.constant.e_out:
            return "The model predicts new rows all but exactly. Check that no column gives the target away."
        variance, missed, noise = (
            f"{part / own.e_out:.0%}"
            for part in (self.variance, self.deterministic_noise, self.stochastic_noise)
        )
        if verdict == "overfit":
            words = (
                f"The model follows its training rows more closely than they warrant: {self._gap()}"
                f", and variance is {variance} of it. {self._cause()}"
            )
        elif verdict == "underfit":
            words = (
                f"The model is too simple for the target: {missed} of its error is a pattern that "
                f"a richer model can follow, and only {variance} is variance."
            )
        else:
            words = (
                f"The model neither overfits nor underfits by much: {self._gap()}, and {noise} of "
                "it is noise that no model tried can explain."
            )
        if self.has_no_signal:
            words += " No model tried does clearly better than a constant."
        return words

    def advice(self, remedies: list[Remedy]) -> str:
        """`remedies` are ranked, and end with more rows."""
        best = next((one for one in remedies if one.recommended), None)
        if best:
            return f"Try {best.name}, which {self._effect(best)} on the same folds."
        if self.own.e_out <= EXACT * self.constant.e_out or not self.constant.e_out:
            return "There is nothing to improve."
        if self.has_no_signal:
            return "Look for columns that say more about the target, or for many more rows."
        first, rows = remedies[0], remedies[-1]
        words = "No remedy tried gave a clear gain."
        if not first.extrapolated and -first.change > _TELLING_GAIN * self.own.e_out:
            words += f" The best, {first.name}, {self._effect(first)}, but that may be chance."
        if -rows.change > _TELLING_GAIN * self.own.e_out:
            return f"{words} More rows should help: twice as many might take off {-rows.change / self.own.e_out:.0%}."
        return f"{words} To do much better takes new columns, and not more rows."

    def _gap(self) -> str:
        e_in, e_out = self.own.e_in, self.own.e_out
        if e_out > 1_000 * e_in:
            return (
                "its error on new rows dwarfs that on them"
                if self.verdict == "overfit"
                else "E_out is small"
            )
        if e_out > 2 * e_in:
            return f"E_out is {e_out / e_in:,.{1 if e_out < 10 * e_in else 0}f} times E_in"
        if e_out < 1.005 * e_in:
            return "E_out is no higher than E_in"
        return f"E_out is {e_out / e_in - 1:.0%} above E_in"

    def _cause(self) -> str:
        if self._gain("simpler"):
            return "It has too much power for so few rows, and spends it on noise."
        return "No simpler model did clearly better, so the cause is too few rows for the noise."

    def _effect(self, remedy: Remedy) -> str:
        share = -remedy.change / self.own.e_out
        return f"lowered E_out by {'over 99%' if share > 0.99 else f'{share:.0%}'}"

    def _with(self, effect: Effect) -> list[Variant]:
        return [one for one in self.tried if one.effect == effect]

    def _offered(self, effect: Effect) -> Reading | None:
        return self._best([one for one in self._with(effect) if one.is_offered])

    def _gain(self, effect: Effect) -> float:
        """Of the best such remedy, if it is recommended."""
        best = self._offered(effect)
        is_sure = best and is_recommended(best, self.own, self.constant)
        return self.own.e_out - best.e_out if best and is_sure else 0.0

    @staticmethod
    def _best(variants: list[Variant]) -> Reading | None:
        return min((one.trial.reading for one in variants), key=lambda r: r.e_out, default=None)
