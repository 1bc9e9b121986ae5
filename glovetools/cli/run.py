from pathlib import Path
from typing import Any

import click

from glovetools.cli.options import PATH, check_files, job_options, output_options
from glovetools.cli.stage_options import cooccur_options, corpus_argument, text_options, vocab_options
from glovetools.cli.train_options import train_options
from glovetools.formats.corpus import Files
from glovetools.formats.extensions import choose_format
from glovetools.formats.vector_files import FORMATS, is_binary, labels_path, read_vectors, write_vectors
from glovetools.runtime.job import Job
from glovetools.stages.run import CHECKPOINT_FILE, STAGE_FILES, Recipe, run_pipeline


@click.command("run")
@corpus_argument
@output_options(FORMATS)
@click.option(
    "--work-dir", type=PATH, metavar="DIR", help="Keep each stage's file here, and redo only what changed."
)
@vocab_options
@text_options
@cooccur_options
@train_options
@job_options
def command(
    corpus: tuple[str, ...],
    output: str,
    format_name: str | None,
    work_dir: str | None,
    init: str | None,
    checkpoint: str | None,
    job: Job,
    **keywords: Any,
) -> None:
    """Turn CORPUS into vectors: vocab, cooccur, shuffle and train in one.

    \b
    Examples:
      glove run corpus.txt -o vectors.txt
      glove run books/ --tokenize --lowercase --objective sgns --work-dir work -o model.bin
    """
    format_name = choose_format(output, format_name, "vectors")
    files, kept = Files(corpus), []
    files.refuse_inside(output, checkpoint, work_dir)
    if work_dir is not None:
        Path(work_dir).mkdir(parents=True, exist_ok=True)
        kept = [Path(work_dir, name) for name in (*STAGE_FILES, *([] if checkpoint else [CHECKPOINT_FILE]))]
    outputs = [output, labels_path(output, format_name), checkpoint, *kept]
    check_files(outputs, [*files.paths, init], binary=is_binary(format_name))
    earlier = read_vectors(init, job) if init else None
    recipe = Recipe.take(keywords, earlier)
    model = run_pipeline(
        files, recipe, job, work_dir=work_dir, checkpoint=checkpoint, init=earlier, **keywords
    )
    write_vectors(output, model, format_name, job)
