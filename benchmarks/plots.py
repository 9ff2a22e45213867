"""The plots and tables of the method studies."""

import numpy as np
from common import header, row
from matplotlib.figure import Figure


def distinct(results, key):
    return sorted({result[key] for result in results})


def by_seed(results, key, **case):
    return np.array([result[key] for result in results if case.items() <= result.items()])


def with_range(axes, x, groups, label):
    """The mean over seeds, with bars to the least and greatest."""
    means = np.array([group.mean() for group in groups])
    bars = np.abs([[group.min() for group in groups], [group.max() for group in groups]] - means)
    axes.errorbar(x, means, bars, marker="o", capsize=3, label=label)


def spread(values):
    return f"{values.mean():.1f} ± {values.std(ddof=1):.1f}" if len(values) else ""


def initialisation(results, figure):
    rates, deviations = distinct(results, "rate"), distinct(results, "deviation")
    figure.set_size_inches(3 * (len(rates) + 1), 5.6)
    header("measure", "rate", *(f"s = {s}" for s in deviations))
    for panels, scaled in zip(figure.subplots(2, len(rates) + 1), (True, False), strict=True):
        name = "error scaled to [0, 1]" if scaled else "squared error per frame"
        for axes, rate in zip(panels, rates, strict=False):
            averages = []
            for deviation in deviations:
                curves = by_seed(results, "curve", rate=rate, deviation=deviation)
                if scaled:
                    curves = (curves - curves.min(1, keepdims=True)) / np.ptp(
                        curves, 1, keepdims=True
                    )
                axes.plot(np.arange(curves.shape[1]) / 10, curves.mean(0), label=f"s = {deviation}")
                averages.append(curves[:, 1:].mean(axis=1))
            axes.set(title=f"rate {rate:g}", xlabel="passes", yscale="linear" if scaled else "log")
            with_range(panels[-1], deviations, averages, f"rate {rate:g}")
            row(name, f"{rate:g}", *(f"{own.mean():.{3 * scaled}f}" for own in averages))
        panels[-1].set(
            title="average of the curve", xlabel="s", yscale="linear" if scaled else "log"
        )
        panels[0].set(ylabel=name)
        if scaled:
            panels[0].legend()
            panels[-1].legend()


def start(results, figure):
    axes, deviations = figure.subplots(), distinct(results, "deviation")
    groups = [by_seed(results, "wer", deviation=deviation) for deviation in deviations]
    with_range(axes, deviations, groups, None)
    axes.set(xlabel="s", ylabel="WER (%)")
    header("measure", *(f"s = {s}" for s in deviations))
    row("WER (%)", *map(spread, groups))


def depth(results, figure):
    axes, depths = figure.subplots(), distinct(results, "layers")
    header("pretraining", *(f"{layers} hidden" for layers in depths))
    for method in distinct(results, "method"):
        groups = [by_seed(results, "wer", method=method, layers=layers) for layers in depths]
        with_range(axes, depths, groups, method)
        row(method, *map(spread, groups))
    axes.set(xlabel="hidden layers", ylabel="WER (%)", xticks=depths)
    axes.legend(title="pretraining")


def rounding(results, figure):
    figure.set_size_inches(11, 3.6)
    cases = [("pow2", k) for k in distinct([r for r in results if r["scheme"] == "pow2"], "k")]
    names = [*(f"K = {k}" for _, k in cases), "linear", "float"]
    cases += [("linear", 8), ("float", 8)]
    header("measure", "rounded", *names)
    for axes, key, label in zip(
        figure.subplots(1, 2), ("wer", "zeros"), ("WER (%)", "zeros (%)"), strict=True
    ):
        for when in ("after", "during"):
            groups = [by_seed(results, key, scheme=scheme, k=k, when=when) for scheme, k in cases]
            run = [index for index, group in enumerate(groups) if len(group)]
            with_range(axes, run, [groups[index] for index in run], f"rounded {when} training")
            row(label, when, *map(spread, groups))
        axes.set(ylabel=label, xticks=range(len(names)), xticklabels=names)
        axes.legend()


STUDIES = {study.__name__: study for study in (initialisation, start, depth, rounding)}


def draw(name, results, folder):
    figure = Figure((5.5, 3.6), layout="constrained")
    STUDIES[name](results, figure)
    figure.savefig(folder / f"{name}.png", dpi=90)
    print()
