"""Fitting vectors to counts."""

import contextlib
import math
import time
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any

from glovetools.backends.schedule import plan_epoch
from glovetools.backends.threads import instruction_set, run_tiles
from glovetools.formats.checkpoint import State
from glovetools.formats.counts import Counts, Layout
from glovetools.formats.model import Floats, Model
from glovetools.models.finetuning import Start, objective_of
from glovetools.models.objectives import TrainOptions
from glovetools.models.parameters import initial_rows, training_bytes
from glovetools.models.rows import VALUES, Rows
from glovetools.runtime.errors import DataError, OptionError
from glovetools.runtime.job import Job
from glovetools.runtime.progress import Progress
from glovetools.runtime.shared import SharedFile
from glovetools.runtime.signals import deferred
from glovetools.stages.checkpoints import Checkpoint
from glovetools.stages.loading import LoadedCounts
from glovetools.stages.options import take_given
from glovetools.stages.shuffle import shuffle_counts

if TYPE_CHECKING:
    from glovetools.backends.gpu import Card
    from glovetools.backends.ring import Ring

_JUMP = 1000  # A cost this many times its lowest has diverged.


def take_train_options(keywords: dict[str, Any], init: Model | None) -> TrainOptions:
    """Remove the options of training from `keywords`. Earlier vectors change three defaults."""
    given = take_given(TrainOptions, keywords)
    if init is None and given.get("anchor"):
        raise OptionError("--anchor needs --init VECTORS")
    if init:
        # Shrinking would erase the vectors of words that are rare in the new text.
        given = {"objective": objective_of(init), "vector_size": init.word.shape[1], "shrink": 0.0} | given
    return TrainOptions.create(**given)


def require_memory(layout: Layout, options: TrainOptions, job: Job, records: int | None = None) -> int:
    """Refuse a model that cannot fit, and return its bytes."""
    need = training_bytes(layout, options.vector_size, options.shares(records))
    job.require(need, f"a model of {layout.rows:,} words and {options.vector_size} dimensions")
    if job.card:
        from glovetools.backends.gpu import require_room

        require_room(layout, options.vector_size, options.shares(records))
    return need


class Trainer:
    """Loads counts and holds the parameters. `epochs` trains them, and `model` reads them out."""

    def __init__(self, counts: Counts, options: TrainOptions, job: Job, *, digest: bool = False) -> None:
        instruction_set()
        room = job.memory - require_memory(counts.layout, options, job)
        if not counts.shuffled:
            counts = shuffle_counts(counts, options.seed, job.share(0.25))
        # Whatever makes the strips needs its own share while they are being loaded.
        budget = min(room, job.memory // 2) if counts.descriptor is None else room * 7 // 8
        self.loaded = LoadedCounts(counts, budget, job, marginals=options.needs_marginals, digest=digest)
        options = options.scaled_to(self.loaded.greatest)
        self.counts, self.options, self.job = counts, options, job
        require_memory(counts.layout, options, job, self.loaded.records)
        shared = options.shares(self.loaded.records)
        self._rows = initial_rows(counts.layout, options, shared, self.loaded.marginals, job)
        self.settings = {**counts.settings, "train": options.settings()}
        self.costs: list[float] = []
        self.start: Start | None = None
        self._away = self._make_back_end()

    def _make_back_end(self) -> Card | Ring | None:
        """Return whatever keeps the rows away from this process's memory while it trains them."""
        layout, loaded = self.counts.layout, self.loaded
        if self.job.card:
            from glovetools.backends.gpu import Card

            rule = self.options.rule(loaded.records)
            return Card(layout, loaded.tiles, loaded.bounds, self._rows, rule, loaded.records, self.job)
        if loaded.path:
            from glovetools.backends.ring import Ring, StoredTiles

            file = SharedFile.of(loaded.path, loaded.tiles.descriptor)
            return Ring(StoredTiles(file, layout.symmetric, loaded.bounds), self._rows, self.job)
        return None

    @property
    def rows(self) -> list[Rows]:
        """The words' rows and the contexts', to read or to change between epochs."""
        if self._away:
            self._away.bring_home()
        return self._rows

    def start_from(self, start: Start) -> None:
        start.apply(*self.rows)
        self.start, self.settings["train"]["init"] = start, start.digest()

    def groups(self) -> Iterator[Floats]:
        """Yield views of all the state, without the padding."""
        for rows in self.rows:
            yield from (group[:, part] for group in rows.array for part in rows.parts)

    def _converged(self) -> bool:
        costs, tolerance = self.costs, self.options.tolerance
        return tolerance > 0 and len(costs) > 1 and costs[-2] - costs[-1] <= tolerance * costs[-2]

    def epochs(self) -> Generator[int]:
        """Train, and yield each epoch's number, from 1, as it ends."""
        options, loaded = self.options, self.loaded
        total = max(options.iter - len(self.costs), 0) * loaded.records
        with self.job.progress.meter("train", total, " records") as meter:
            while len(self.costs) < options.iter and not self._converged():
                rule = options.rule(loaded.records, len(self.costs))
                epoch = plan_epoch(loaded.tiles.groups, options.seed, len(self.costs))
                if self._away:
                    costs = self._away.run(rule, epoch, meter)
                else:
                    words, contexts = (rows.native() for rows in self.rows)
                    costs = run_tiles(rule, loaded.tiles, words, contexts, epoch, self.job.threads, meter)
                loaded.check_unchanged()
                self._accept(
                    math.fsum(costs) / loaded.records if all(map(math.isfinite, costs)) else math.nan
                )
                if self.start and options.anchor:
                    self.start.pull(rule["eta"], *self.rows)
                meter.describe(f"epoch {len(self.costs)}/{options.iter}, cost {self.costs[-1]:.6f}")
                yield len(self.costs)

    def _accept(self, cost: float) -> None:
        """Refuse a cost far above that of a model of zeros, or one that has jumped."""
        widest_log = max(math.log(self.loaded.greatest), -math.log(self.loaded.least))
        untrained = max(widest_log**2 / 2, 10) * (1 + self.options.unobserved)
        jumped = self.costs and cost > max(_JUMP * min(self.costs), self.costs[0])
        if jumped or not cost <= 10 * untrained:
            raise self._diverged(f"the cost reached {cost:.3g} in epoch {len(self.costs) + 1}")
        self.costs.append(cost)

    def _diverged(self, cause: str) -> DataError:
        return DataError(f"training diverged: {cause}; lower --eta (now {self.options.eta:g}) or --grad-clip")

    def check_finite(self) -> None:
        groups = [(rows, group) for rows in self.rows for group in range(rows.groups)]
        if not all(self.job.map(lambda item: item[0].is_finite(item[1]), groups)):
            raise self._diverged(f"a parameter overflowed in epoch {len(self.costs)}")

    def save(self, checkpoint: Checkpoint) -> None:
        self.check_finite()
        checkpoint.save(State(self.settings, self.loaded.digest, self.costs), self.groups())

    def model(self, part: int = VALUES, *, last: bool = False) -> Model:
        """Copy out the values, or their accumulators. The `last` copy frees each side behind it."""
        self.check_finite()
        rows = self.rows if last else list(self.rows)
        if last and self._away:
            self._away.close()
            self._away = None
        (word, word_bias), (context, context_bias) = rows.pop(0).take(part), rows.pop().take(part)
        if part == VALUES and (tilt := self.options.tilt) != 1:
            word *= tilt
            context /= tilt
        vocabulary, square = self.counts.vocabulary, self.counts.contexts_are_words
        return Model(
            vocabulary, word, context, word_bias, context_bias, square, self.settings, list(self.costs)
        )


def train_model(
    counts: Counts,
    options: TrainOptions,
    job: Job,
    checkpoint: Checkpoint | None = None,
    init: Model | None = None,
) -> Model:
    """Train, resuming and saving `checkpoint`. With one, the first signal waits for the epoch's end."""
    if init and not counts.contexts_are_words:
        raise OptionError("--init needs counts whose contexts are words")
    earlier = Start(init, counts.vocabulary, options) if init else None
    trainer = Trainer(counts, options, job, digest=checkpoint is not None)
    start = time.monotonic()
    if earlier:
        trainer.start_from(earlier)
        job.progress.note(f"train: {earlier.known:,} of {len(counts.vocabulary):,} words start from --init")
    if checkpoint:
        _train_with_checkpoint(trainer, checkpoint, job.progress)
    else:
        for _ in trainer.epochs():
            pass
    costs, loaded = trainer.costs, trainer.loaded
    model = trainer.model(last=True)
    job.finished(
        "train",
        start,
        f"{len(costs)} epochs of {loaded.records:,} records"
        + (f" to a cost of {costs[-1]:.6f}" if costs else ""),
        records=loaded.records,
        words=len(counts.vocabulary),
        costs=costs,
        **{"card": job.card} if job.card else {"instruction_set": instruction_set()},
        temporary_bytes=loaded.spool.spilled,
    )
    return model


def _train_with_checkpoint(trainer: Trainer, checkpoint: Checkpoint, progress: Progress) -> None:
    wanted = State(trainer.settings, trainer.loaded.digest, [])
    trainer.costs = checkpoint.resume(wanted, trainer.options.iter, trainer.groups(), trainer.job) or []
    notice = f"train: saving {checkpoint.path} at the end of this epoch; a second signal stops at once"
    with deferred(lambda: progress.note(notice)) as signals, contextlib.closing(trainer.epochs()) as epochs:
        for _ in epochs:
            if signals:
                break
            if checkpoint.due:
                trainer.save(checkpoint)
        if len(trainer.costs) > checkpoint.epochs:
            trainer.save(checkpoint)
