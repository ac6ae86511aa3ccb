"""What becomes of the model when its run ends."""

import copy
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from gmicl.models.predicting import mode
from gmicl.training.history import Diverged, Journal
from gmicl.training.record import record_of, set_record, stopped


@contextmanager
def guarded(
    model: nn.Module, settings: dict[str, Any], journal: Journal, loss_at: Callable[[int], Tensor]
) -> Iterator[dict[str, Any]]:
    """Record the run however it ends. Only divergence undoes its work. Yields the old weights."""
    if any(map(nn.parameter.is_lazy, model.state_dict().values())):
        with mode(model, training=False):
            loss_at(0)  # which gives lazy layers their weights
    before = copy.deepcopy(model.state_dict())
    try:
        yield before
    except BaseException as error:
        diverged = isinstance(error, Diverged)
        if journal.done and not diverged and all(p.isfinite().all() for p in model.parameters()):
            entry = stopped(settings, journal.done, type(error).__name__)
            set_record(model, [*record_of(model), entry])
            raise
        model.load_state_dict(before)
        if not journal.done:
            raise
        advice = f"Try an lr below {settings['lr']:.3g}"
        failed = [step for step, loss in enumerate(journal.losses) if not math.isfinite(loss)]
        if failed and not loss_at(failed[0]).isfinite():
            advice = (
                "The starting weights fail on that batch too, so look in the model's forward "
                "pass: a class may be missing from a prompt, for example"
            )
        model.load_state_dict(before)  # that pass may have moved its buffers
        cause = error if diverged else f"training diverged at step {journal.done}"
        raise RuntimeError(f"{cause}. {advice}. The model has its old weights back") from None
    else:
        set_record(model, [*record_of(model), settings])
    finally:
        model.zero_grad()
        torch.clear_autocast_cache()
