"""What is done to a network before it goes to 8 bits."""

import pytest
import torch

from monitor.simulate.deck import DeckScene
from monitor.simulate.plumes import Flame
from training.balance import balanced
from training.rounding import rounded
from training.weights import SHIPPED, load_weights


def scene(seed):
    picture = DeckScene(seed).picture(seed)
    Flame(seed).draw(picture, (40 * seed, 60, 40 * seed + 250, 340), seed)
    return torch.from_numpy(picture[:256, :416].copy()).permute(2, 0, 1)[None] / 255


@pytest.fixture
def network():
    with torch.no_grad():
        yield load_weights(SHIPPED).eval()


def test_balancing_evens_the_channels_and_changes_no_answer(network):
    def spread(each):
        peaks = each.model[:3](scene(0)).abs().amax((0, 2, 3))
        return peaks.max() / peaks.median()

    even = balanced(network, [scene(0), scene(1)])
    assert spread(even) < spread(network) / 2
    torch.testing.assert_close(even(scene(2))[0], network(scene(2))[0], atol=0.01, rtol=0)


def test_rounded_weights_fit_seven_bits_and_err_far_less_than_the_nearest_do(network):
    def in_steps(weight):
        step = weight.abs().amax((1, 2, 3), keepdim=True) / 63.5
        return weight / step, step

    ours = rounded(network, [scene(0), scene(1)]).model[0][1]
    steps = in_steps(ours.weight)[0]
    assert ((steps - steps.round()).abs() > 0.01).sum() == len(steps)  # each filter's largest
    first, picture = network.model[0][1], network.model[0][0](scene(2))
    exact, (steps, step) = first(picture), in_steps(first.weight)
    first.weight.copy_(steps.round() * step)
    assert (ours(picture) - exact).std() < (first(picture) - exact).std() / 2
