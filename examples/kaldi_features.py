"""Trains a network on Kaldi features and alignments, and writes log-likelihoods for Kaldi.

Needs `pip install kaldiio`. docs/methods.md shows the Kaldi commands before and after.
"""

import argparse
from pathlib import Path

import kaldiio

from senone.training.classifier import train_network

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("features", help="an .scp of training features")
parser.add_argument("alignments", help="an .ark of pdf numbers, from ali-to-pdf")
parser.add_argument("test_features", help="an .scp of features to score")
parser.add_argument("output", help="the .ark of log-likelihoods to write")
parser.add_argument("--pdfs", type=int, help="how many there are, as gmm-info prints")
parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
options = parser.parse_args()

features = kaldiio.load_scp(options.features)
labels = {name: pdfs for name, pdfs in kaldiio.load_ark(options.alignments) if name in features}
classifier = train_network(
    [features[name] for name in labels],
    list(labels.values()),
    label_count=options.pdfs,
    recipe="classic",
    settings=dict(item.split("=") for item in options.set),
)
for point in classifier.history:
    print(f"{point.stage}, {point.hidden_layers} hidden layers: loss {point.loss:.3f}")

with Path(options.output).open("wb") as output:
    for name, matrix in kaldiio.load_scp_sequential(options.test_features):
        kaldiio.save_ark(output, {name: classifier.log_likelihoods(matrix)})
