"""A candidate for free text: word and character n-grams, with the telling words as reasons."""

import re
from functools import lru_cache
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from fraud_assets.models.blend import Blend
from fraud_assets.models.candidates import Candidate
from fraud_assets.models.trials import SEED
from fraud_assets.models.wording import Departure
from fraud_assets.quality.protected import without_protected_words

_SLOTS, _LONGEST, _REMEMBERED, _STRENGTH, _MOST_TELLING = 2**20, 5_000, 20_000, 5.0, 5
_WORD = re.compile(r"\w+|[!?$€£%()]")
_HASHING = {"n_features": _SLOTS, "alternate_sign": False, "norm": None, "dtype": np.float32}
_WORDS = HashingVectorizer(ngram_range=(1, 2), token_pattern=_WORD.pattern, **_HASHING)
_CHARACTERS = HashingVectorizer(ngram_range=(3, 4), analyzer="char_wb", **_HASHING)
_SINGLE_WORDS = HashingVectorizer(**_HASHING)
_PHRASES = HashingVectorizer(analyzer=lambda phrase: [phrase], **_HASHING)
_NEARLY_ALL = 0.95


def _readable(text: str) -> str:
    return without_protected_words(text[:_LONGEST])


@lru_cache(_REMEMBERED)
def _counts(text: str, hashing: HashingVectorizer) -> tuple[np.ndarray, np.ndarray]:
    """Remembered, since every trial reads the same texts."""
    row = hashing.transform([_readable(text)])
    return row.indices, 1 + np.log(row.data)


class _Terms:
    """TF-IDF of one kind of n-gram in one column. Those in a single training text are left out."""

    def __init__(self, column: str, hashing: HashingVectorizer, features: pd.DataFrame) -> None:
        self.column, self.is_words = column, hashing is _WORDS
        texts = np.bincount(self._counts(features).indices, minlength=_SLOTS)
        texts[0] += 2  # so that no matrix is without columns
        self.slots = np.flatnonzero(texts > 1).astype(np.int32)
        self.rarity = (1 + np.log((2 + len(features)) / texts[self.slots])).astype(np.float32)

    def _counts(self, features: pd.DataFrame) -> sparse.csr_array:
        codes, texts = pd.factorize(features[self.column], use_na_sentinel=False)
        rows = [
            _counts(text if isinstance(text, str) else "", _WORDS if self.is_words else _CHARACTERS) for text in texts
        ]
        starts = np.cumsum([0, *(len(slots) for slots, _ in rows)], dtype=np.int32)
        slots, counts = (np.concatenate(each) for each in zip(*rows, strict=True))
        return sparse.csr_array((counts, slots, starts), (len(rows), _SLOTS))[codes]

    def transform(self, features: pd.DataFrame) -> sparse.csr_array:
        return normalize(self._counts(features)[:, self.slots].multiply(self.rarity).tocsr())


class TextModel:
    def fit(self, features: pd.DataFrame, labels: np.ndarray) -> Self:
        self.terms = [_Terms(name, hashing, features) for name in features for hashing in (_WORDS, _CHARACTERS)]
        matrix = sparse.hstack([terms.transform(features) for terms in self.terms], "csr")
        model = LogisticRegression(
            C=_STRENGTH, class_weight="balanced", solver="liblinear", dual=True, tol=0.01, random_state=SEED
        )
        weights = model.fit(matrix, labels).coef_[0].astype(np.float32)
        self.weights = np.split(weights, np.cumsum([len(terms.slots) for terms in self.terms])[:-1])
        self.usual = self._parts(features).median()
        return self

    def _parts(self, features: pd.DataFrame) -> pd.DataFrame:
        parts = pd.DataFrame(0.0, pd.RangeIndex(len(features)), features.columns)
        for terms, weights in zip(self.terms, self.weights, strict=True):
            parts[terms.column] += terms.transform(features) @ weights
        return parts

    def score(self, features: pd.DataFrame) -> np.ndarray:
        return np.asarray(self._parts(features).sum(axis=1))

    def effects(self, features: pd.DataFrame) -> pd.DataFrame:
        return self._parts(features) - self.usual

    def telling_words(self, column: str, text: str) -> list[str]:
        """The words and pairs of words that lift the text's score most."""
        terms, weights = next(each for each in zip(self.terms, self.weights, strict=True) if each[0].column == column)
        phrases = [each for each in _WORDS.build_analyzer()(_readable(text)) if each in text.lower()]
        slots = _PHRASES.transform(phrases or [""]).indices
        places = np.searchsorted(terms.slots, slots).clip(max=len(terms.slots) - 1)
        lifts: dict[str, float] = {}
        for phrase, lift in zip(
            phrases, (weights * terms.rarity)[places] * (terms.slots[places] == slots), strict=False
        ):
            lifts[phrase] = max(lift, 0)
        told: list[str] = []
        for phrase in sorted(filter(lifts.get, lifts), key=lambda each: -lifts[each]):
            if len(told) < _MOST_TELLING and not set(phrase.split()) & set(" ".join(told).split()):
                told.append(phrase)
        return told


TEXT_MODEL = Candidate(
    "text",
    "Logistic regression on the word and character n-grams of free text.",
    TextModel,
    reads_text=True,
    most_negatives=15_000,
)


def text_reasons(blend: Blend, rows: pd.DataFrame) -> list[Departure]:
    """A text is never quoted whole."""
    if TEXT_MODEL.name not in blend.members:
        return []
    model = blend.members[TEXT_MODEL.name]
    assert isinstance(model.estimator, TextModel)
    lifts, reasons = model.estimator.effects(rows[model.columns]) * blend.weights[TEXT_MODEL.name], []
    for column in model.columns:
        name = column.replace("_", " ")
        for row, (text, lift) in enumerate(zip(rows[column], lifts[column], strict=True)):
            if lift > 0 and isinstance(text, str):
                words = ", ".join(f"“{each}”" for each in model.estimator.telling_words(column, text))
                sentence = f"{name} is worded like those in known fraud" + f": {words}" * bool(words)
                reasons.append((row, column, lift, sentence))
    return reasons


def text_leak(column: pd.Series, labels: np.ndarray) -> str | None:
    """A reviewer's note gives the outcome away in one word, or by being there at all."""
    codes, texts = pd.factorize(column, use_na_sentinel=False)
    words = _SINGLE_WORDS.transform(["_filled " + text if isinstance(text, str) else "_empty" for text in texts])[codes]
    rows = np.bincount(words.indices, minlength=_SLOTS)
    rarer = labels == (labels.mean() <= 0.5)
    hits = np.bincount(words[rarer].indices, minlength=_SLOTS)
    for marked, found in ((rows, hits), (len(labels) - rows, rarer.sum() - hits)):
        if (found >= _NEARLY_ALL * np.maximum(marked, rarer.sum())).any():
            return "is nearly a copy of the label: one word in it, or its absence, tells the outcome"
    return None
