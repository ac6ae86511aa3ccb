"""The trained models that come with the package."""

from gmicl._pretrained import DATA, ModelName, PriorName, path_of, pretrained

__all__ = ["DATA", "ModelName", "PriorName", "path_of", "pretrained"]
