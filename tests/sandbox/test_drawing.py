import base64
import io

import pytest
from PIL import Image

PLOT = "import matplotlib.pyplot as plt\nplt.plot([0, 1], label='a long name for a line')\n"
JUPYTER = "plt.savefig('tight.png', bbox_inches='tight')\nprint(*plt.imread('tight.png').shape[1::-1])"


@pytest.mark.parametrize(
    "extra",
    ["", "plt.legend(loc=(1.02, 0))", "plt.legend(loc=(1.2, 0))", "plt.legend(loc=(2, 0))", "plt.suptitle('a', y=1.3)"],
)
def test_a_plot_keeps_all_that_jupyter_would_show(kernel, extra):
    run = kernel()
    run(f"{PLOT}{extra}\n{JUPYTER}")
    theirs = [int(side) for side in next(each["text"] for each in run.outputs if "text" in each).split()]
    ours = Image.open(io.BytesIO(base64.b64decode(run.outputs[-1]["data"]["image/png"]))).size
    assert ours == pytest.approx(theirs, abs=12)
