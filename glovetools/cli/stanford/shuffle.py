from glovetools.cli.counts_output import write_records
from glovetools.cli.main import run_program
from glovetools.cli.options import PATH, check_files
from glovetools.cli.stanford.flags import (
    choose_seed,
    flag,
    ignored,
    make_job,
    memory_flag,
    program,
    seed_flag,
)
from glovetools.runtime.inputs import STANDARD, open_input
from glovetools.stages.ordering import shuffled_records
from glovetools.stages.tiling import metered_records


@program(
    memory_flag(2.0),
    flag("temp-file", "temp_shuffle", "Temporary files go to this name's folder.", PATH),
    seed_flag,
    ignored("array-size"),
)
def command(verbose: int, memory: float, temp_file: str, seed: int) -> None:
    """Put co-occurrence records in a uniformly random order.

    \b
    Example:
      shuffle -memory 4.0 < cooccurrence.bin > cooccurrence.shuf.bin
    """
    job = make_job(verbose, memory=memory, temp_file=temp_file)
    check_files([STANDARD], [STANDARD], binary=True)
    with open_input(STANDARD, decompress=False) as source:
        records = metered_records(source, None, "shuffle", job)
        write_records(STANDARD, shuffled_records(records, choose_seed(seed), job))


if __name__ == "__main__":
    run_program(command, "shuffle")
