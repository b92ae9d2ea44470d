import re
from pathlib import Path

import numpy as np

PAGE = Path(__file__).parents[1] / "docs" / "python.md"


def test_the_examples_run_in_order():
    names = {}
    for example in re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL):
        exec(example, names)  # noqa: S102  The page is ours.
    assert names["slot"].value[0] == 812.5
    assert np.allclose(names["again"].tensor, names["truth"], atol=1e-3)
