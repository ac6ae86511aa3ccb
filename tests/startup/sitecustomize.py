"""Run by each Python that the Makefile's tests start, since this folder is on their PYTHONPATH."""

import atexit
import gc
import sys

# By default the search for garbage takes a third of the time to import torch, and again to exit.
gc.set_threshold(100_000)
atexit.register(gc.freeze)
# jsonschema would spend two seconds on a grammar of addresses, which no notebook's schema uses.
sys.modules["rfc3987_syntax"] = None
