import contextlib
import os
from typing import Any

import click

from glovetools.cli.counts_output import counts_output_options, wants_records, write_records
from glovetools.cli.options import PATH, check_files, job_options
from glovetools.cli.stage_options import cooccur_options, corpus_argument, text_options
from glovetools.formats.corpus import Corpus, Files, Stream
from glovetools.formats.counts import write_counts
from glovetools.formats.vocabulary_file import drain, read_vocabulary_file
from glovetools.runtime.errors import OptionError
from glovetools.runtime.inputs import STANDARD, open_input
from glovetools.runtime.job import Job
from glovetools.runtime.outputs import open_output
from glovetools.stages.cooccur import CooccurOptions, choose_text, count_pairs, own_corpus
from glovetools.stages.options import take
from glovetools.stages.ordering import sorted_records


@click.command("cooccur")
@corpus_argument
@click.option("--vocab", type=PATH, default=STANDARD, help="The vocabulary.  [default: standard input]")
@counts_output_options
@cooccur_options
@text_options
@job_options
def command(
    corpus: tuple[str, ...], vocab: str, output: str, format_name: str | None, job: Job, **keywords: Any
) -> None:
    """Count which words of a vocabulary stand near each other in CORPUS.

    With no corpus named or piped in, it reads the one that the vocabulary was made from. It reads
    text as `glove vocab` did, so only Stanford's text vocabulary needs --lowercase or --tokenize.

    \b
    Examples:
      glove vocab corpus.txt | glove cooccur -o counts.bin
      glove cooccur corpus.txt --vocab vocab.bin --window-size 10 -o counts.bin
    """
    options, as_records = take(CooccurOptions, keywords), wants_records(output, format_name)
    if vocab == STANDARD and STANDARD in corpus:
        raise OptionError("standard input cannot be both the corpus and the vocabulary; pass --vocab FILE")
    if vocab == STANDARD and os.isatty(0):
        raise OptionError("no vocabulary: pass --vocab FILE, or pipe in `glove vocab`")
    text: Corpus | None = Files(corpus) if corpus else None
    check_files([output], [vocab, *([] if corpus else [STANDARD])], binary=True)
    with contextlib.ExitStack() as stack:
        words = read_vocabulary_file(stack.enter_context(open_input(vocab)))
        if text is None and vocab != STANDARD and not os.isatty(0):
            piped = stack.enter_context(open_input(STANDARD))
            text = Stream(piped) if piped.peek(1) else None
        if text is None:
            text = own_corpus(words)
        else:
            drain(words)
        if isinstance(text, Files):
            text.refuse_inside(output)
            check_files([output], text.paths)
        counts = count_pairs(words, text, options, choose_text(words, **keywords), job)
    if as_records:
        write_records(output, sorted_records(counts, job.share(0.5)))
    else:
        with open_output(output) as file:
            write_counts(file, counts)
