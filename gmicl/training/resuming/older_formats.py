"""Read runs of format versions 1 and 2, which recorded their settings but no step."""

import ast
import hashlib
import math
import re
from typing import Any

import torch

from gmicl.models.packing import flattened, restored
from gmicl.tasks import Prompts
from gmicl.training.step import Trainer


def upgraded(run: dict[str, Any], tensors: dict[str, Any], trainer: Trainer) -> dict[str, Any]:
    """This replica's part of the run, in the present format."""
    facts = run["settings"] | {"scheduler": None}
    if "state" in run:
        whole = restored(run["state"], tensors, trainer.device)
        facts |= _numbers(run["attributes"] if not trainer.replicas.rank else {}, "")
        for at, group in enumerate(facts["options"]):
            facts |= _numbers(group, f"optimizer[{at}].")
    else:  # version 1 kept the rate that was used, and named each tensor by its place
        facts["lr"] = facts["lr"] if trainer.asked_lr else None
        whole = {"optimizers": [], "attributes": {}}
        for optimizer, rates in zip(trainer.optimizers, run["rates"], strict=False):
            pairs = zip(optimizer.state_dict()["param_groups"], rates, strict=False)
            groups = [{"params": group["params"], "lr": rate} for group, rate in pairs]
            whole["optimizers"].append({"state": {}, "param_groups": groups})
        for at, state in enumerate(whole["optimizers"]):
            for key in [key for key in tensors if key.startswith(f"optimizer/{at}/")]:
                index, name = key.split("/", 3)[2:]
                state["state"].setdefault(int(index), {})[name] = tensors[key]
    first = whole["optimizers"][0]
    if facts["optimizer"] == "adam" and "square" in (own := first["state"].get(0, {})):
        points = trainer.optimizers[0].state_dict()["state"].get("points", {}) | own
        moments = {"exp_avg": own["mean"], "exp_avg_sq": own["square"], "step": own["steps"]}
        first["state"] = {0: moments, "points": {"whiten": points.get("whiten")}}
    if trainer.replicas.rank:  # only the first replica's were kept
        whole["attributes"], facts["seed"] = {}, trainer.settings["seed"]
    elif isinstance(trainer.batches.source, Prompts) and not _same_queries(run, trainer):
        raise ValueError("its run has other data")
    return {"facts": facts, "changed": run.get("changed", []), "state": flattened(whole, tensors)}


def _numbers(texts: dict[str, str], prefix: str) -> dict[str, Any]:
    """Version 2 kept a number or a truth value as its repr."""
    plain = re.compile(r"True|False|-?\d{1,15}(\.\d+)?(e[-+]\d+)?")
    return {prefix + k: ast.literal_eval(v) for k, v in texts.items() if plain.fullmatch(v)}


def _same_queries(run: dict[str, Any], trainer: Trainer) -> bool:
    """Version 1 knew the first batch's mean size, and version 2 a hash of the whole sample."""
    first, source = trainer.batches.first.query, trainer.batches.source
    if "state" not in run:
        return math.isclose(first.cpu().double().abs().mean(), run["data"][-1], rel_tol=1e-5)
    query = vars(source)["query"].cpu().to(torch.promote_types(first.dtype, torch.float32))
    digest = hashlib.sha256(query.detach().numpy().tobytes()).hexdigest()
    return digest[:16] in run["attributes"]["source.query"]
