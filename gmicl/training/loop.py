"""The training loop.

``step`` takes each step. Around it, ``settings`` settles the recipe, ``batches`` draws the data,
``history`` keeps the losses, ``guard`` looks after the model, and ``resuming`` saves the run.
"""

import os
from collections.abc import Callable, Iterable
from contextlib import nullcontext

import torch
from torch import nn

from gmicl._util import checks, streams
from gmicl._util.progress import progress
from gmicl.models.driver import Driver
from gmicl.models.modules import placement, record_of, usable_device
from gmicl.models.recipe import OptimizerName
from gmicl.tasks import Prompts, Source
from gmicl.tasks.summaries import Targets
from gmicl.training.batches import FixedBatches, FreshBatches
from gmicl.training.guard import check_eval_mode, guarded
from gmicl.training.history import History, Journal
from gmicl.training.replicas import Replicas
from gmicl.training.resuming.file import RunFile
from gmicl.training.settings import OwnOptimizer, settled
from gmicl.training.step import Trainer, take_step

__all__ = ["take_step", "train"]  # the book shows both


def train(
    model: nn.Module,
    source: Source | Prompts,
    length: int | Iterable[int] | None = None,
    steps: int | None = None,
    seed: int = 0,
    *,
    lr: float | None = None,
    optimizer: OptimizerName | OwnOptimizer | None = None,
    batch_size: int | None = None,
    queries: int | None = None,
    targets: Targets | None = None,
    device: str | torch.device | None = None,
    callback: Callable[[int], object] | None = None,
    log: Callable[[dict[str, float]], object] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
) -> History:
    """Train a model in place, by cross-entropy on the queries.

    Settings that are left out come from the model's :class:`Recipe`. Each call is added to the
    list ``model.training_record``, which :func:`save` stores, and draws other tasks than the calls
    before it. If an exception or Ctrl-C stops the run, the model keeps what it has learnt, and its
    record says how far it got. Parts that you put in eval mode stay so, unless all of the model
    is. ``torch.compile`` and ``torch.autocast`` can be used as usual.
    Under ``DistributedDataParallel`` each replica draws its own batches, whatever its seed, and the
    loss is their mean.

    Args:
        model: Any module whose ``forward(x, y, query)`` returns logits ``(B, Q, c)``. A causal
            one may return ``(B, M + Q, c)``, for its examples too, and the loss is then the mean
            over all positions.
        source: Gives fresh tasks at each step. Given :class:`Prompts` instead, the loss is their
            empirical risk.
        length: The number of examples in a prompt, ``N``, or a list from which each step draws
            one. Fixed prompts have their own.
        steps: The number of updates. Without it, ``"natural"`` goes on until little noise is left
            in the weights: for 100 steps at least, and 3,000 at most.
        seed: The source of randomness. During the run it also seeds the global generators of torch,
            NumPy and Python, which are then put back.
        lr: The step of gradient descent, or the rate that the others' schedule scales. It replaces
            every rate of your own optimiser, and cannot go with a scheduler. Given alone to a
            one-layer model, it is Adam's.
        optimizer: ``"natural"`` is the one-layer models' default. It divides the gradient by the
            loss's curvature, so it needs no ``lr`` and works alike in any units.
            ``"gd"`` is plain gradient descent with the constant step ``lr``. ``"adam"``
            warms up and then decays to zero; for the sparse model it works in whitened
            coordinates. ``"muon"`` has the same schedule, but gives weight matrices orthogonalised
            updates. A function from the parameters to a ``torch.optim.Optimizer`` gives your own,
            which is used as it is, with no schedule and no clipping. For a schedule, let it return
            ``(optimizer, scheduler)``: that is stepped after each update, and saved with the run.
            ``ReduceLROnPlateau`` gets each batch's noisy loss, so give it a long ``patience``.
        batch_size: Prompts for each step. Fixed prompts are all used unless this is given.
        queries: Queries for each fresh prompt. The default shrinks to fit small :class:`Episodes`.
        targets: ``"sampled"`` uses the queries' labels, as the paper does. ``"soft"`` uses the
            true posterior, which gives the same expected loss with less noise. Fresh tasks
            default to soft if they have a posterior, and fixed prompts to sampled.
        device: Where to train, such as ``"cuda"``. The model is moved there and stays there.
        callback: Called after each update, with the number of updates so far.
        log: Gets ``{"step", "loss", "lr"}`` for every step, from 1. On a GPU they come 25 at once.
        checkpoint: A file to save the run in, every ten seconds or so. The same call resumes from
            it, says so, and ends with the weights of an unbroken run; a finished one is only
            loaded. Either first repeats a recorded step, to show that the run is the same.
            :func:`load` opens the file, with ``into`` for a class of your own.

    Raises:
        RuntimeError: If the run diverges: its loss is not finite, or is well above both that of its
            starting weights and that of guessing (4 times on the way, 1.5 times at the end). The
            model gets its old weights back, and a ``checkpoint`` is moved aside.
        ValueError: If ``checkpoint`` holds a run with other settings, data, code or earlier
            training, or if an example's logits depend on its own label.

    Examples:
        >>> import torch
        >>> from gmicl import SparseTransformer, TaskPrior, train
        >>> model = SparseTransformer(dim=2, classes=2)
        >>> history = train(model, TaskPrior([1, 4], 2), 100, steps=50, optimizer="gd", lr=0.5)
        >>> history.weights.shape
        torch.Size([51, 2, 2])
        >>> bool(history.loss[-1] < history.loss[0])
        True
        >>> def annealed(parameters):
        ...     optimizer = torch.optim.AdamW(parameters, lr=0.1)
        ...     return optimizer, torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 50)
        >>> history = train(model, TaskPrior([1, 4], 2), 100, steps=50, optimizer=annealed)
    """
    for role, function in (("callback", callback), ("log", log)):
        if function is not None and not callable(function):
            raise TypeError(f"{role} must be a function, such as print, got {function!r:.50}")
    if not isinstance(model, nn.Module):
        raise TypeError(f"model must be a torch.nn.Module, got {type(model).__name__}")
    lr = None if lr is None else checks.positive("lr", lr)
    if device is not None:
        model.to(usable_device(device, placement(model)[1]))
    driver = Driver(model)
    replicas = Replicas(driver)
    file = None if checkpoint is None else RunFile(checkpoint, model, replicas)
    sizes = {"steps": steps, "batch_size": batch_size, "queries": queries}
    recipe = settled(driver, optimizer, lr, file.default_optimizer if file else None, **sizes)

    stream = streams.subseed(seed, "call", len(file.earlier if file else record_of(model)))
    stream = streams.subseed(stream, "replica", replicas.rank) if replicas.group else stream
    batches: FreshBatches | FixedBatches
    if isinstance(source, Prompts):
        size = None if batch_size is None else recipe.batch_size  # None takes them all
        batches = FixedBatches(driver, source, length, size, queries, stream)
    else:
        batches = FreshBatches(driver, source, length, recipe, queries, stream)
    trainer = Trainer(driver, replicas, batches, recipe, targets, seed)
    journal = Journal(recipe.steps, batches.classes, driver.watched, log)
    callback = callback if callback is not None else lambda done: None

    guard = guarded(trainer, journal, file.discard if file else None)
    with trainer.running(), guard as start, progress("train", "step") as report:
        trainer.begin(optimizer, lr, steps)
        if file:
            file.begin(trainer, journal, start)
        if not journal.done:
            check_eval_mode(trainer)
        while journal.done < trainer.planned:
            loss, rate = (file or trainer).step(journal.done)  # a file saves around the step
            journal.add(loss, rate)
            with file.between_steps() if file else nullcontext():
                callback(journal.done)
            report(journal.done, trainer.planned)
        history = journal.close(trainer.loss_at(journal.done - 1))  # after the last update
        if file:
            file.save()
    return history
