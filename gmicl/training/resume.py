"""Kept for programs that import it. ``train(checkpoint=...)`` is how a run is resumed."""

from gmicl._resuming.file import PAUSE, RunFile

__all__ = ["PAUSE", "RunFile"]
