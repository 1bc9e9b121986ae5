"""The keywords of each stage. They are the commands' options, with the same defaults."""

from typing import Literal, TypedDict

from glovetools.runtime.inputs import StrPath
from glovetools.vectors import Vectors


class JobKeywords(TypedDict, total=False):
    threads: int | None
    memory: int | str | None  # Bytes, or as "4G".
    temp_dir: StrPath | None
    cluster: str | None
    verbose: bool  # Print a line on standard error as each stage ends.


class TextKeywords(JobKeywords, total=False):
    lowercase: bool
    tokenize: bool
    encoding: str
    errors: Literal["strict", "skip"]


class VocabKeywords(TextKeywords, total=False):
    min_count: int
    max_vocab: int


class CooccurKeywords(TextKeywords, total=False):
    window_size: int
    symmetric: bool
    distance_weighting: Literal["harmonic", "flat"]
    context: Literal["window", "document"]


class ShuffleKeywords(JobKeywords, total=False):
    seed: int


class TrainKeywords(ShuffleKeywords, total=False):
    objective: Literal["glove", "pmi", "sgns"]
    vector_size: int
    iter: int
    eta: float
    decay: float
    shrink: float
    weighting: Literal["power", "saturating", "log"]
    alpha: float
    x_max: float
    grad_clip: float
    accumulators: Literal["shared", "full"]
    negative: float
    smoothing: float
    unobserved: float
    tolerance: float
    init: Vectors | StrPath | None
    anchor: float
    checkpoint: StrPath | None
    checkpoint_interval: float | None
    device: Literal["cpu", "cuda"]


class RunKeywords(VocabKeywords, CooccurKeywords, TrainKeywords, total=False):
    work_dir: StrPath | None
