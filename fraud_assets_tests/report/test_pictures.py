from xml.etree import ElementTree

import numpy as np
import pytest

from fraud_assets.report.pictures.canvas import Axis, Drawing, Plot


@pytest.mark.parametrize("is_log", [False, True])
def test_ticks_are_few_and_lie_on_their_axis(is_log):
    random = np.random.default_rng(0)
    for low, high in np.sort(10 ** random.uniform(-6, 12, (200, 2)) * (is_log or random.choice([-1, 1], (200, 2)))):
        axis = Axis(low, high, is_log=is_log)
        shares = axis.shares(axis.ticks(5))
        assert 1 <= len(shares) <= 6 and shares.min() > -1e-6 and shares.max() < 1 + 1e-6


def test_users_text_stays_text_and_equal_or_missing_values_are_drawn():
    drawing = Drawing(300, 200)
    plot = Plot(drawing, 50, 20, 200, 100, Axis(5, 5, "<script>&\x00$"), Axis(0, 0)).draw_axes()
    plot.line([5, 5, 5], [0, None, float("nan")])
    drawing.bars(50, 0, 100, [('"a"', 0, "0")])
    assert {"<script>&$", '"a"', "5"} <= {each.text for each in ElementTree.fromstring(drawing.svg)}
    assert "nan" not in drawing.svg
