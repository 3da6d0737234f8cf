"""An L-infinity projected gradient descent (PGD) attack (Madry et al., 2018), restricted to 8-bit images."""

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
    """A PGD attack of `steps` steps per budget. `levels` are images scaled from 0 to 255."""

    model: MediaModel
    network: Network
    steps: int
    # The images are grey, so their channels move together even if the model takes three.
    is_grey: bool

    def run(
        self, images: np.ndarray, decisions: np.ndarray, control_directions: list[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Attack the images at each of BUDGETS, and return two masks of shape (budgets, images).

        The first says whether the decision flipped, at that budget or a smaller one, by the gradient or by
        one of `control_directions`, which are chosen without it. The second says whether the gradient looks
        masked: it makes no progress, or a control does better. `images` are N × C × H × W, from 0 to 1.
        """
        levels = images * np.float32(255)
        best = levels.round()
        flipped, masked = np.zeros((2, len(BUDGETS), len(images)), bool)
        initial_log_odds = self._log_odds(best, decisions)
        for i, budget in enumerate(BUDGETS):
            # What a smaller budget can do, a larger can too.
            flipped[i] = flipped[:i].any(0)
            if not len(active := np.flatnonzero(~flipped[i])):
                continue
            low = np.ceil(levels[active] - budget - ROUNDING).clip(0, 255)
            high = np.floor(levels[active] + budget + ROUNDING).clip(0, 255)
            best[active], lowest, flipped[i, active] = self._projected_descent(
                best[active], decisions[active], low, high, budget
            )
            if not (survives := ~flipped[i, active]).any():
                continue
            active, low, high, lowest = (part[survives] for part in (active, low, high, lowest))
            masked[i, active] = ~(lowest < initial_log_odds[active] - ROUNDING)
            for direction in control_directions:
                tried = np.clip(levels[active].round() + budget * np.sign(direction[active]), low, high)
                flips = self._flips(tried, decisions[active])
                flipped[i, active] |= flips
                masked[i, active] |= flips | (self._log_odds(tried, decisions[active]) < lowest - ROUNDING)
        return flipped, masked

    def descent_step(self, levels: np.ndarray, decisions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each decision's log-odds, of shape (images,), and the direction that lowers them.

        The direction is -1, 0 or 1 for each pixel. It is shaped like `levels`, with one channel if the images
        are grey. `levels` are N × C × H × W, from 0 to 255.
        """
        images = torch.as_tensor(levels / 255, dtype=torch.float32).requires_grad_()
        margins = log_odds(self.network, self.network.logits(images), decisions)
        gradient = torch.autograd.grad(margins.sum(), images)[0].nan_to_num()
        combined = gradient.sum(1, keepdim=True) if self.is_grey else gradient
        return margins.detach().numpy(), -combined.sign().numpy()

    def _projected_descent(
        self, start: np.ndarray, decisions: np.ndarray, low: np.ndarray, high: np.ndarray, budget: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Take signed gradient steps from `start` against each decision, until it flips or the steps run out.

        `start` and the pixel bounds `low` and `high` are N × C × H × W, in levels. Returns each image as it
        was at its lowest log-odds, those log-odds, and a mask of the images whose decision flipped at any
        step. The last step's image is tested for a flip but not scored, so the returned image may not be the
        flipped one. `start` is not changed.
        """
        current = start.copy()
        best = start.copy()
        lowest = np.full(len(start), np.inf)
        flipped = np.zeros(len(start), bool)
        active = np.arange(len(start))
        for step in range(self.steps):
            margins, downhill = self.descent_step(current[active].round(), decisions[active])
            better = active[margins < lowest[active]]
            best[better] = current[better].round()
            lowest[active] = np.fmin(margins, lowest[active])
            # The first step spans the budget, which is all that a linear model needs; later ones refine.
            step_size = budget * (1 - step / self.steps) ** 2
            current[active] = np.clip(current[active] + step_size * downhill, low[active], high[active])
            flipped[active] = self._flips(current[active].round(), decisions[active])
            if not len(active := np.flatnonzero(~flipped)):
                break
        return best, lowest, flipped

    def _log_odds(self, levels: np.ndarray, decisions: np.ndarray) -> np.ndarray:
        """Return the log-odds of each image's given decision.

        `levels` are N × C × H × W, from 0 to 255.
        """
        with torch.no_grad():
            logits = self.network.logits(torch.as_tensor(levels / 255, dtype=torch.float32))
            return np.asarray(log_odds(self.network, logits, decisions).numpy())

    def _flips(self, levels: np.ndarray, decisions: np.ndarray) -> np.ndarray:
        """Return whether each decision flips under the model's own rule and threshold, not its logits."""
        return np.asarray(self.model.judge((levels / 255).astype(np.float32)).decisions != decisions)
