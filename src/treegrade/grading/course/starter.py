"""The course that comes with treegrade."""

from pathlib import Path

import treegrade

_PACKAGE = Path(treegrade.__file__).parent
# A wheel carries the course inside the package. In a checkout it is the repository.
STARTER = _PACKAGE / "course" if (_PACKAGE / "course").is_dir() else _PACKAGE.parents[1]
