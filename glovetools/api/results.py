"""What the counting stages return. Unlike the streams between stages, these can be used many times."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, override

from glovetools.formats import counts as streams
from glovetools.formats import vocabulary_file
from glovetools.formats.extensions import choose_format
from glovetools.runtime.errors import check_choice
from glovetools.runtime.inputs import StrPath
from glovetools.runtime.job import Job
from glovetools.runtime.outputs import check_outputs, open_output
from glovetools.runtime.spool import Spool

if TYPE_CHECKING:
    from glovetools.stages.matrix import Matrix


class Words(Mapping[str, int]):
    """A vocabulary: each word's count, in the order of the words' ids."""

    def __init__(self, content: vocabulary_file.VocabularyFile) -> None:
        self._vocabulary = content.vocabulary()
        self.content = replace(content, parts=[self._vocabulary])

    @override
    def __getitem__(self, word: str) -> int:
        return self._vocabulary.counts[self._vocabulary.index[word]]

    @override
    def __iter__(self) -> Iterator[str]:
        return iter(self._vocabulary.words)

    @override
    def __len__(self) -> int:
        return len(self._vocabulary)

    @override
    def __repr__(self) -> str:
        return f"<Words: {len(self):,}>"

    def save(self, path: StrPath, format: str | None = None) -> None:
        """Write what `glove vocab -o path` would."""
        format = choose_format(path, format, "a vocabulary")
        check_choice("format", format, vocabulary_file.FORMATS)
        check_outputs([path])
        with open_output(path) as file:
            vocabulary_file.write_vocabulary(file, replace(self.content, corpus=None), format)


class Counts:
    """A matrix of counts, held in memory up to half of the budget and in a temporary file past that."""

    def __init__(self, stream: streams.Counts, job: Job) -> None:
        self._job = replace(job, cluster=None)
        self._spool = Spool(job.memory // 2, job.temp_dir)
        kept = [(self._spool.put(strip.data), strip.records) for strip in stream.strips]
        self._handles = [handle for handle, _ in kept]
        self._head = streams.Counts(
            stream.vocabulary, stream.layout, stream.settings, iter(()), stream.contexts_are_words
        )
        self.records = sum(cells for _, cells in kept)  # The cells that are not zero.
        self.shape = stream.layout.rows, stream.layout.columns

    @property
    def words(self) -> list[str]:
        """The label of each row, and of each column unless the contexts are documents."""
        return self._head.vocabulary.words

    @override
    def __repr__(self) -> str:
        return f"<Counts: {self.shape[0]:,} x {self.shape[1]:,}, {self.records:,} records>"

    def stream(self) -> streams.Counts:
        layout = self._head.layout
        strips = (layout.strip(self._spool.get(handle), group) for group, handle in enumerate(self._handles))
        return replace(self._head, strips=strips, offsets=[])

    def to_scipy(self) -> Matrix:
        """Return a `scipy.sparse.csr_array` of float32."""
        from glovetools.stages.matrix import to_sparse

        return to_sparse(self.stream(), self._job)

    def save(self, path: StrPath, format: str | None = None) -> None:
        """Write what `glove export -o path` would."""
        from glovetools.stages import exchange

        format = choose_format(path, format, "counts")
        check_choice("format", format, exchange.FORMATS)
        check_outputs([path])
        exchange.export_counts(path, self.stream(), format, self._job)
