"""The accuracy, calibration and speed of the classifier, by the number of labels and how they were chosen.

    python benchmarks/few_labels.py CORPORA [--corpora quality] [--only few full imdb reuters oos]

few      Accuracy on the unlabelled rest: 2 labels a class from one `suggest`, 8 from four, and 8 at random.
full     All of a training split (the corpus's own, or a random 80%), beside the two peers.
imdb     200 random labels among 10,000 reviews, beside the two peers.
reuters  Several categories a document: F1 on the ModApte split.
oos      How well low confidence finds clinc150's out-of-scope queries.

The peers are tf-idf with a linear SVM, and MiniLM with logistic regression. They need no further package.
"""

import argparse
import logging
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from corpora import corpus_names, markdown, shuffled
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

import textgrove
from textgrove.classify import FewLabelClassifier
from textgrove.text.encoder import Encoder, spread

PARTS = ["few", "full", "imdb", "reuters", "oos"]
TESTED = 3_000


def calibration_error(confidence, right):
    """Expected calibration error over ten bins of equal width."""
    bins = np.minimum(confidence * 10, 9).astype(int)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(right)


def tell(grove, frame, ids):
    grove.label(dict(frame.filter(pl.col("id").is_in(list(ids))).select("id", "label").iter_rows()))


def scores(grove, frame, labelled):
    """Accuracy, calibration error and seconds, for the documents that have no label."""
    start = time.perf_counter()
    table = grove.classify()
    seconds, rest = time.perf_counter() - start, ~frame["id"].is_in(list(labelled))
    right = table["category"].eq_missing(frame["label"]).filter(rest).to_numpy()
    confidence = table["confidence"].fill_null(0).filter(rest).to_numpy()
    return 100 * right.mean(), 100 * calibration_error(confidence, right), seconds


def prepared(frame):
    frame = frame.drop("id", strict=False)
    return frame.with_row_index("id").with_columns(
        pl.col("id").cast(pl.String), label=pl.format("c{}", pl.col("label").rank("dense"))
    )


def few(frame, grove, scratch):
    step, row, labelled = 2 * frame["label"].n_unique(), {}, set()
    other = grove.save(scratch, force=True)
    for round in range(4):
        picked = grove.suggest(step)["doc_id"]
        labelled |= set(picked)
        tell(grove, frame, picked)
        if round == 0:
            row["2, suggested"] = scores(grove, frame, labelled)[0]
    row["8, suggested"], row["its ECE"], row["seconds"] = scores(grove, frame, labelled)
    tell(other, frame, frame["id"][: 4 * step])
    row["8, random"], row["random ECE"], _ = scores(other, frame, frame["id"][: 4 * step])
    return row


def minilm(texts):
    """Every text encoded, a long one by 128 of its tokens, chosen as `build` chooses them."""
    encoder = Encoder()
    tokens = encoder.tokenize(texts)
    df = np.bincount(np.concatenate([np.unique(ids) for ids in tokens]), minlength=len(encoder.words))
    idf = np.log(len(texts) / np.maximum(df, 1))
    return encoder.run([spread(ids, 128, idf) for ids in tokens])


def beside_peers(frame, grove, train):
    """Accuracy on the first `TESTED` documents outside `train`."""
    tell(grove, frame, frame["id"].filter(train))
    rows = np.r_[np.flatnonzero(train), np.flatnonzero(~train)[:TESTED]]
    ours, truth, train = grove.classify()["category"][rows], frame["label"][rows].to_numpy(), train[rows]
    row = {"ours": 100 * (ours.to_numpy() == truth)[~train].mean()}
    peers = {
        "tf-idf + SVM": (TfidfVectorizer(sublinear_tf=True).fit_transform(frame["text"])[rows], LinearSVC()),
        "MiniLM + LR": (minilm(frame["text"][rows].to_list()), LogisticRegression(C=10, max_iter=300)),
    }
    for name, (X, model) in peers.items():
        row[name] = 100 * model.fit(X[train], truth[train]).score(X[~train], truth[~train])
    return row


def training_split(frame):
    if "split" in frame.columns and set(frame["split"]) >= {"train", "test"}:
        return (frame["split"] != "test").to_numpy()
    return np.arange(len(frame)) < 0.8 * len(frame)


def reuters(folder):
    frame = shuffled(folder, "reuters-modapte")
    train, labels = training_split(frame), frame["labels"].to_list()
    model = FewLabelClassifier().fit(
        frame["text"], [row if known else None for row, known in zip(labels, train, strict=True)]
    )
    truth = MultiLabelBinarizer(classes=model.classes_).fit_transform(labels)[~train]
    found = model.transduction_[~train]
    return {
        f"{mean} F1": 100 * f1_score(truth, found, average=mean, zero_division=0)
        for mean in ("micro", "macro")
    }


def out_of_scope(folder):
    frame, strangers = shuffled(folder, "clinc150"), shuffled(folder, "clinc150-oos")["text"]
    train, test = frame.filter(training_split(frame)), frame.filter(~training_split(frame))["text"]
    model = FewLabelClassifier().fit(train["text"], train["label"])
    inside, outside = (model.predict_proba(texts).max(axis=1) for texts in (test, strangers))
    area = roc_auc_score([1] * len(inside) + [0] * len(outside), np.concatenate([inside, outside]))
    return {
        "AUC": 100 * area,
        "found at the cost of 5% of the others": 100 * (outside < np.quantile(inside, 0.05)).mean(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--corpora", nargs="+", default=["quality"])
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    logging.disable()
    tables = {part: [] for part in options.only}

    def record(part, name, row):
        tables[part].append({"corpus": name} | row)
        print(part, name, {key: round(float(value), 1) for key, value in row.items()}, flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        for name in corpus_names(options.corpora) if {"few", "full"} & set(tables) else []:
            frame = prepared(shuffled(options.folder, name))
            grove = textgrove.build(frame.select("id", "text"))
            if "full" in tables:
                copy = grove.save(Path(scratch, "full.grove"), force=True)
                record("full", name, beside_peers(frame, copy, training_split(frame)))
            if "few" in tables:
                record("few", name, few(frame, grove, Path(scratch, "random.grove")))
    if "imdb" in tables:
        frame = prepared(shuffled(options.folder, "imdb").filter(pl.col("split") == "train").head(10_000))
        grove = textgrove.build(frame.select("id", "text"))
        record("imdb", "imdb", beside_peers(frame, grove, np.arange(len(frame)) < 200))
    if "reuters" in tables:
        record("reuters", "reuters-modapte", reuters(options.folder))
    if "oos" in tables:
        record("oos", "clinc150", out_of_scope(options.folder))
    for rows in tables.values():
        table = pl.DataFrame(rows)
        print(markdown(pl.concat([table, table.mean().fill_null("mean")]) if len(rows) > 1 else table))


if __name__ == "__main__":
    main()
