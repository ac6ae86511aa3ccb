"""Choose InContextClassifier's default, on other tables than those that the book reports."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from sklearn.datasets import load_diabetes, load_sample_image, make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.image import extract_patches_2d
from sklearn.model_selection import cross_val_score

import gmicl

Table: TypeAlias = tuple[np.ndarray, np.ndarray]


def tables() -> Iterator[Table]:
    """Synthetic tables, patches from strips of a photograph, and grades of diabetes."""
    rng, (patients, progress) = np.random.default_rng(0), load_diabetes(return_X_y=True)
    for seed in range(12):
        classes, features = (2, 3, 6)[seed % 3], (4, 12, 30, 60)[seed % 4]
        rows, informative = classes * (25, 100)[seed // 6], max(3, features // 3)
        yield make_classification(
            rows,
            features,
            n_informative=informative,
            n_redundant=(features - informative) // 2,
            n_classes=classes,
            n_clusters_per_class=1,
            weights=rng.dirichlet([12] * classes).tolist(),
            random_state=seed,
        )
        photo, side = load_sample_image(("china.jpg", "flower.jpg")[seed % 2]), 1 + seed % 4
        patches = [
            extract_patches_2d(strip, (side, side), max_patches=rows // classes, random_state=seed)
            for strip in np.array_split(photo[:, :320], classes)
        ]
        yield np.reshape(patches, (rows, -1)) / 255, np.arange(rows) * classes // rows
        if seed < 3:
            yield patients, progress.argsort().argsort() * classes // len(progress)


def spoiled(X: np.ndarray) -> dict[str, np.ndarray]:
    """The table as it is, and with the faults that real ones have."""
    noise = np.random.default_rng(0).standard_normal((len(X), 20))
    return {
        "clean": X,
        "a row × 100": np.vstack([100 * X[:1], X[1:]]),
        "20 copies": np.hstack([X, X[:, [0] * 20]]),
        "20 of noise": np.hstack([X, noise]),
    }


if __name__ == "__main__":
    rivals = {
        f"{model}, {prior}": gmicl.InContextClassifier(gmicl.pretrained(prior=prior, model=model))
        for prior in ("wishart", "standard")
        for model in ("linear", "softmax", "sparse")
        if (model, prior) != ("linear", "standard")
    } | {"scikit-learn's LDA": LinearDiscriminantAnalysis()}
    cases = [(spoiled(X), y) for X, y in tables()]
    print(f"Mean accuracy on {len(cases)} tables")
    for name, rival in rivals.items():
        scores = {
            fault: np.mean([cross_val_score(rival, X[fault], y, cv=3).mean() for X, y in cases])
            for fault in cases[0][0]
        }
        print(f"{name:<20}", *(f"{fault} {score:.1%}" for fault, score in scores.items()), sep="  ")
