#!python
"""Becomes the package's program that has this script's name, without the time of an import."""

import importlib.util
import os
import sys
from typing import Any

package: Any = importlib.util.find_spec("riffle")
program = os.path.join(os.path.dirname(package.origin), "bin", os.path.basename(__file__))
os.execv(program, [program, *sys.argv[1:]])
