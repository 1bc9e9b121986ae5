import click

from glovetools.cli.counts_output import write_records
from glovetools.cli.main import run_program
from glovetools.cli.options import PATH, check_files
from glovetools.cli.stanford.flags import TEXT, flag, ignored, make_job, memory_flag, program
from glovetools.formats.corpus import Files
from glovetools.formats.vocabulary_file import VocabularyFile, read_vocabulary
from glovetools.runtime.inputs import STANDARD
from glovetools.stages.cooccur import MAX_WINDOW, CooccurOptions, count_pairs
from glovetools.stages.ordering import sorted_records


@program(
    flag("symmetric", 1, "0 counts only (left, right)."),
    flag("window-size", 15, "Words of context on each side.", click.IntRange(1, MAX_WINDOW)),
    flag("vocab-file", "vocab.txt", "The vocabulary.", PATH),
    flag("distance-weighting", 1, "A pair at distance d adds 1/d or, with 0, 1."),
    memory_flag(3.0),
    flag("overflow-file", "overflow", "Temporary files go to this name's folder.", PATH),
    ignored("max-product"),
    ignored("overflow-length"),
    needs_flags=True,
)
def command(
    verbose: int,
    symmetric: int,
    window_size: int,
    vocab_file: str,
    distance_weighting: int,
    memory: float,
    overflow_file: str,
) -> None:
    """Count which words stand near each other.

    \b
    Example:
      cooccur -vocab-file vocab.txt -window-size 15 < corpus.txt > cooccurrence.bin
    """
    options = CooccurOptions(window_size, symmetric > 0, "harmonic" if distance_weighting else "flat")
    job = make_job(verbose, memory=memory, temp_file=overflow_file)
    check_files([STANDARD], [STANDARD, vocab_file], binary=True)
    words = VocabularyFile([read_vocabulary(vocab_file)], {})
    counts = count_pairs(words, Files([STANDARD]), options, TEXT, job)
    write_records(STANDARD, sorted_records(counts, job))


if __name__ == "__main__":
    run_program(command, "cooccur")
