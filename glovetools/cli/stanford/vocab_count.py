from glovetools.cli.main import run_program
from glovetools.cli.options import check_files
from glovetools.cli.stanford.flags import TEXT, flag, make_job, program
from glovetools.formats.corpus import Files
from glovetools.formats.vocabulary_file import write_vocabulary
from glovetools.runtime.inputs import STANDARD
from glovetools.runtime.outputs import open_output
from glovetools.stages.vocab import VocabOptions, count_words


@program(
    flag("max-vocab", 0, "Keep only this many words. 0 keeps all."),
    flag("min-count", 1, "Drop words rarer than this."),
)
def command(verbose: int, max_vocab: int, min_count: int) -> None:
    """Count the words of a corpus.

    \b
    Example:
      vocab_count -min-count 5 < corpus.txt > vocab.txt
    """
    options = VocabOptions(max(min_count, 0), max(max_vocab, 0))
    check_files([STANDARD], [STANDARD])
    words = count_words(Files([STANDARD]), options, TEXT, make_job(verbose))
    with open_output(STANDARD) as file:
        write_vocabulary(file, words, "stanford")


if __name__ == "__main__":
    run_program(command, "vocab_count")
