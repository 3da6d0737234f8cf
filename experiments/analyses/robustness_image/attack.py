"""Projected gradient descent in the largest change to a pixel, among 8-bit images."""

from dataclasses import dataclass

import numpy as np
import torch

from auditfolio.experiments.models.media.ascent import log_odds
from auditfolio.experiments.models.media.model import MediaModel
from auditfolio.experiments.models.media.network import Network

# In levels of 255.
BUDGETS = (1, 2, 4, 8)
# Levels, and log-odds, that differ by less are the same but for rounding.
ROUNDING = 1e-3


@dataclass(frozen=True)
class Attack:
    model: MediaModel
    network: Network
    steps: int
    # The images are grey, so their channels move together even if the model takes three.
    is_grey: bool

    def run(
        self, images: np.ndarray, decisions: np.ndarray, guesses: list[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Two masks, budgets × images: the decision was flipped; and the gradient was no guide.

        `guesses` are directions that owe nothing to the gradient. A sound gradient does at least as well.
        """
        levels = images * np.float32(255)
        best = levels.round()
        flipped, misled = np.zeros((2, len(BUDGETS), len(images)), bool)
        start = self._lead(best, decisions)
        for place, budget in enumerate(BUDGETS):
            # What a smaller budget can do, a larger can too.
            flipped[place] = flipped[:place].any(0)
            if not len(left := np.flatnonzero(~flipped[place])):
                continue
            low = np.ceil(levels[left] - budget - ROUNDING).clip(0, 255)
            high = np.floor(levels[left] + budget + ROUNDING).clip(0, 255)
            best[left], least, flipped[place, left] = self._descend(
                best[left], decisions[left], low, high, budget
            )
            if not (stands := ~flipped[place, left]).any():
                continue
            left, low, high, least = (part[stands] for part in (left, low, high, least))
            misled[place, left] = ~(least < start[left] - ROUNDING)
            for guess in guesses:
                tried = np.clip(levels[left].round() + budget * np.sign(guess[left]), low, high)
                flips = self._flips(tried, decisions[left])
                flipped[place, left] |= flips
                misled[place, left] |= flips | (self._lead(tried, decisions[left]) < least - ROUNDING)
        return flipped, misled

    def slope(self, levels: np.ndarray, decisions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log-odds of each decision, and for each pixel the sign of the change that lowers them."""
        images = torch.as_tensor(levels / 255, dtype=torch.float32).requires_grad_()
        lead = log_odds(self.network, self.network.logits(images), decisions)
        gradient = torch.autograd.grad(lead.sum(), images)[0].nan_to_num()
        tied = gradient.sum(1, keepdim=True) if self.is_grey else gradient
        return lead.detach().numpy(), -tied.sign().numpy()

    def _descend(
        self, start: np.ndarray, decisions: np.ndarray, low: np.ndarray, high: np.ndarray, budget: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The images with the least log-odds, those log-odds, and whether any step flipped the decision."""
        now, best, least = start.copy(), start.copy(), np.full(len(start), np.inf)
        flipped, left = np.zeros(len(start), bool), np.arange(len(start))
        for step in range(self.steps):
            lead, downhill = self.slope(now[left].round(), decisions[left])
            better = left[lead < least[left]]
            best[better], least[left] = now[better].round(), np.fmin(lead, least[left])
            # The first step spans the budget, which is all that a linear model needs; later ones refine.
            stride = budget * (1 - step / self.steps) ** 2
            now[left] = np.clip(now[left] + stride * downhill, low[left], high[left])
            flipped[left] = self._flips(now[left].round(), decisions[left])
            if not len(left := np.flatnonzero(~flipped)):
                break
        return best, least, flipped

    def _lead(self, levels: np.ndarray, decisions: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            logits = self.network.logits(torch.as_tensor(levels / 255, dtype=torch.float32))
            return np.asarray(log_odds(self.network, logits, decisions).numpy())

    def _flips(self, levels: np.ndarray, decisions: np.ndarray) -> np.ndarray:
        """By the model's own rule and threshold, which its logits do not tell."""
        return np.asarray(self.model.judge((levels / 255).astype(np.float32)).decisions != decisions)
