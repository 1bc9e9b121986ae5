import click

from glovetools.cli.counts_output import counts_output_options, wants_records, write_records
from glovetools.cli.options import PATH, check_files, job_options
from glovetools.cli.stage_options import records_vocab_option, seed_option
from glovetools.formats.container import is_native
from glovetools.formats.counts import write_counts
from glovetools.formats.vocabulary_file import read_vocabulary
from glovetools.runtime.inputs import STANDARD, open_input
from glovetools.runtime.job import Job
from glovetools.runtime.outputs import open_output
from glovetools.stages.ordering import shuffled_records, unordered_records
from glovetools.stages.shuffle import DEFAULT_SEED, check_seed, shuffle_counts
from glovetools.stages.tiling import metered_records, open_counts


@click.command("shuffle")
@click.argument("counts", type=PATH, default=STANDARD)
@counts_output_options
@records_vocab_option
@seed_option
@job_options
def command(
    counts: str, output: str, format_name: str | None, vocab: str | None, seed: int | None, job: Job
) -> None:
    """Put COUNTS in random order for training.

    \b
    Examples:
      glove shuffle counts.bin -o shuffled.bin
      glove shuffle cooccurrence.bin --format stanford -o cooccurrence.shuf.bin
    """
    check_seed(seed := DEFAULT_SEED if seed is None else seed)
    as_records = wants_records(output, format_name)
    check_files([output], [counts, vocab], binary=True)
    with open_input(counts) as source:
        if not as_records:
            with open_output(output) as file:
                write_counts(file, shuffle_counts(open_counts(source, vocab, job), seed, job))
            return
        if is_native(source):
            records = unordered_records(open_counts(source, vocab, job), job)
        else:
            records = metered_records(source, len(read_vocabulary(vocab)) if vocab else None, "shuffle", job)
        write_records(output, shuffled_records(records, seed, job))
