"""The stages of training, in order."""

from senone.decoding.graph_cache import compile_for, remember
from senone.training.assembly import Assembler, SharedParts, shared_parts
from senone.training.candidate import Candidate, Contest, Trained, measure_baseline, size_recipe
from senone.training.data.dataset import AlignedCorpus
from senone.training.data.examples import Examples, tasks_of
from senone.training.data.split import Split, split_corpus
from senone.training.data.store import FrameStore
from senone.training.gmm.tree import build_tree
from senone.training.inputs import Inputs
from senone.training.nnet.finetuning import FINISHING_SHARE, FineTuning, fine_tune, objective
from senone.training.nnet.initial import initial_network
from senone.training.prepare import TrainingData, prepare
from senone.training.pseudo_labels import pseudo_label, round_count
from senone.training.recipe import Recipe
from senone.training.run import Run
from senone.training.supervision.align import align
from senone.training.supervision.cleanup import (
    JUDGING_SHARE,
    LEAST_PASSES_TO_SUSPECT,
    SUSPECTING_SHARE,
    drop_mistranscribed,
    set_aside_suspects,
)
from senone.training.transfer import Transfer
from senone.training.tuning import tune


def train(
    inputs: Inputs, transfer: Transfer, recipe: Recipe, store: FrameStore, run: Run
) -> Trained:
    with run.seeded() as run:
        data = prepare(inputs, transfer, recipe.filter, store, run)
        alignments = align(data, transfer.aligner, run)
    return train_aligned(data, alignments, transfer, recipe, run)


def train_aligned(
    data: TrainingData, alignments: AlignedCorpus, transfer: Transfer, recipe: Recipe, run: Run
) -> Trained:
    """A candidate learns from the transcripts, and another from each round of machine labels."""
    with run.depending_on(data.contents(alignments), transfer, recipe).seeded() as run:
        split = split_corpus(alignments, recipe, run.rng)
        parts = shared_parts(data, split, transfer, run.group)
        contest = Contest()
        if transfer.baseline:
            contest.enter(measure_baseline(transfer.baseline, parts, split, run.workers))
        if alignments:
            contest.enter(train_candidate(0, data, parts, split, [], transfer, recipe, run))
        for number in range(1, round_count(data, recipe) + 1):
            best = contest.best
            if not (labels := pseudo_label(data, best.model, best.graph, recipe, run.workers)):
                break
            # More speech deserves a larger network and tree, so the first round starts afresh.
            origin = (
                transfer.continuing(best.model) if transfer.baseline or number > 1 else transfer
            )
            candidate = train_candidate(
                number, data, parts, best.split, labels, origin, recipe, run
            )
            if not contest.enter(candidate):
                break
        return contest.result(finish(contest.best), data.findings)


def train_candidate(
    round_number: int,
    data: TrainingData,
    parts: SharedParts,
    split: Split,
    labels: AlignedCorpus,
    transfer: Transfer,
    recipe: Recipe,
    run: Run,
) -> Candidate:
    """Trains one network on the transcripts and `labels`, far enough to compare it with others."""
    aligned = [*split.aligned, *labels]
    is_draft = round_number == 1 < round_count(data, recipe)
    recipe, anchor = size_recipe(recipe, aligned, transfer, is_draft)
    tree = transfer.tree or build_tree(aligned, len(data.phones), recipe, run.group)
    run = run.depending_on(round_number, tree)

    examples = Examples(aligned, tree, parts.front_end, recipe, data.surroundings)
    tasks, targets = tasks_of(examples, split, recipe), examples.targets()
    (everything, *_) = tasks_of(examples, split, recipe, unlabelled=data.untranscribed)
    trunk = transfer.weights and transfer.weights.network
    network, history = initial_network(
        tasks[0], everything, targets, recipe, run, trunk=trunk, keep_output=bool(transfer.tree)
    )
    loss = objective(network, tasks[0], targets, recipe, run, anchor)
    state = FineTuning(
        network, loss, recipe, run, history, two_tasks=len(tasks) > 1, is_trained=bool(trunk)
    )

    assembler = Assembler(parts, tree, labels, transfer, recipe, bool(anchor), run)
    graph = compile_for(assembler.draft(state.network, split), parts.lm)  # Early, as it may fail.
    if not (transfer.baseline or labels):
        graph.warn()
        fine_tune(state, tasks, "First passes", until=SUSPECTING_SHARE)
        if state.done >= LEAST_PASSES_TO_SUSPECT:
            split = set_aside_suspects(split, assembler.draft(state.network, split), run.workers)
        fine_tune(state, tasks_of(examples, split, recipe), "Next passes", until=JUDGING_SHARE)
        if state.history:
            judge = assembler.quantize(state.network, split)
            split = drop_mistranscribed(split, judge, data.findings.skips, run.workers)

    fine_tune(state, tasks_of(examples, split, recipe), "Fine-tuning", until=FINISHING_SHARE)
    model = assembler.quantize(state.network, split)
    if split.held_out:
        fair_graph = (
            graph if parts.held_out_lm is parts.lm else compile_for(model, parts.held_out_lm)
        )
        model = tune(model, fair_graph, split, run.workers, twin=state.network)
    return Candidate(round_number, model, graph, split, (state, examples, assembler))


def finish(winner: Candidate) -> Candidate:
    """The last passes, which add the held-out speech."""
    if not (winner.unfinished and winner.graph):
        return winner
    state, examples, assembler = winner.unfinished
    fine_tune(
        state, tasks_of(examples, winner.split.rejoined(), assembler.recipe), "Finishing", until=0
    )
    model = assembler.quantize(state.network, winner.split, tuned=winner.model)
    remember(model, winner.graph)
    return winner._replace(model=model)
