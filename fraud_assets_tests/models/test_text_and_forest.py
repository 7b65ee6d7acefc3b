import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from fraud_assets.models.blend import Blend
from fraud_assets.models.forest import FOREST, Forest, level_reasons
from fraud_assets.models.text import TEXT_MODEL, TextModel, text_leak, text_reasons
from fraud_assets.models.training import Model

WORDS = "the parcel came late and my box was open so please send it again today".split()  # noqa: SIM905


def alone(candidate, estimator, rows):
    return Blend({candidate.name: Model(estimator, list(rows))}, {candidate.name: 1.0}, {candidate.name: 1.0}, 0.0)


def messages(count, seed):
    random = np.random.default_rng(seed)
    labels = (random.random(count) < 0.3).astype(int)
    texts = [
        " ".join([*random.choice(WORDS, 8), *["urgently", "husband"] * (random.random() < (0.8 if label else 0.05))])
        for label in labels
    ]
    return pd.DataFrame({"message": pd.Categorical([*texts[:-1], None])}), labels


def test_text_is_scored_and_explained_by_its_words_but_not_by_who_wrote_it():
    model, (rows, labels) = TextModel().fit(*messages(200, 0)), messages(100, 1)
    assert roc_auc_score(labels, model.score(rows)) > 0.8
    told = {row: sentence for row, _, _, sentence in text_reasons(alone(TEXT_MODEL, model, rows), rows)}
    assert "“urgently”" in told[model.score(rows).argmax()]
    assert "husband" not in " ".join(told.values())


def test_a_note_that_tells_the_outcome_is_a_leak_and_a_telling_word_is_not():
    rows, labels = messages(200, 0)
    texts = rows["message"].astype(object).fillna("")
    assert text_leak(rows["message"], labels) is None
    assert text_leak(texts + np.where(labels, " confirmed", ""), labels)
    assert text_leak(texts.where(labels == 1), labels)


def test_the_forest_learns_rare_levels_and_not_their_rows_own_labels():
    random = np.random.default_rng(0)
    product, noise = random.integers(100, size=(2, 1500))
    labels = (random.random(1500) < np.where(product % 5 == 0, 0.7, 0.05)).astype(int)
    columns = {"product": product, "noise": noise, "row": np.arange(1500)}
    rows = pd.DataFrame(columns).astype(str).astype("category").assign(gaps=np.float32("nan"))
    model, new = Forest().fit(rows[:1000], labels[:1000]), rows[1000:]
    assert roc_auc_score(labels[1000:], model.score(new)) > 0.8
    assert model.effects(new).abs().mean().idxmax() == "product"
    sentence = max(level_reasons(alone(FOREST, model, new), new), key=lambda reason: reason[2])[3]
    own = labels[:1000][product[:1000] == int(sentence.split("“")[1].split("”")[0])]
    assert f"fraud in {own.sum()} of {len(own)} cases" in sentence
