from typing import Any

import click

from glovetools.cli.options import check_files, job_options, output_options
from glovetools.cli.stage_options import corpus_argument, text_options, vocab_options
from glovetools.formats.corpus import Files
from glovetools.formats.extensions import choose_format
from glovetools.formats.tokens import TextOptions
from glovetools.formats.vocabulary_file import FORMATS, write_vocabulary
from glovetools.runtime.job import Job
from glovetools.runtime.outputs import is_stream, open_output
from glovetools.stages.options import take
from glovetools.stages.vocab import VocabOptions, count_words


@click.command("vocab")
@corpus_argument
@output_options(FORMATS)
@vocab_options
@text_options
@job_options
def command(corpus: tuple[str, ...], output: str, format_name: str | None, job: Job, **keywords: Any) -> None:
    """Count the words of CORPUS: files, folders or standard input, compressed or not.

    \b
    Examples:
      glove vocab corpus.txt -o vocab.bin
      glove vocab --tokenize --lowercase books/ -o vocab.txt
    """
    options, text = take(VocabOptions, keywords), take(TextOptions, keywords)
    native = (format_name := choose_format(output, format_name, "a vocabulary")) == "native"
    files = Files(corpus)
    files.refuse_inside(output)
    check_files([output], files.paths, binary=native)
    words = count_words(files, options, text, job, keep_stream=native and is_stream(output))
    with open_output(output) as file:
        write_vocabulary(file, words, format_name)
