"""One pass over a corpus on many threads, which `vocab` and `cooccur` share."""

from collections.abc import Callable, Iterator

from glovetools.formats.corpus import CHUNK, Block, Corpus
from glovetools.formats.tokens import Cleaned, TextOptions, Tokenizer
from glovetools.runtime.errors import DataError
from glovetools.runtime.job import Job

_THREAD_MEMORY = 8 * CHUNK  # A block as read, as cleaned, and as ids.


def scan_threads(job: Job) -> int:
    return job.width(_THREAD_MEMORY, job.memory // 6)


class Scan:
    """Tallies what the pass meets."""

    def __init__(self, corpus: Corpus, options: TextOptions, job: Job) -> None:
        self._corpus, self._options, self._job = corpus, options, job
        self.lines = self.invalid_bytes = self.skipped_tokens = 0

    def map[R](self, name: str, work: Callable[[memoryview], R]) -> Iterator[R]:
        """Yield what `work` makes of each block's clean text, in order."""
        tokenizer = Tokenizer(self._options)

        def process(block: Block) -> tuple[Block, Cleaned, R]:
            cleaned = tokenizer.clean(block.text)
            return block, cleaned, work(cleaned.text)

        line = 1
        results = self._job.map(process, self._corpus.blocks(self._options), scan_threads(self._job))
        with self._job.progress.meter(name, self._corpus.size, "B") as meter:
            for block, cleaned, result in results:
                line = (1 if block.first else line) + cleaned.lines
                if cleaned.fault is not None:
                    raise DataError(f"{block.name}: line {line}: {self._explain(cleaned.fault)}")
                self.lines += cleaned.lines
                self.invalid_bytes += cleaned.invalid_bytes
                self.skipped_tokens += cleaned.skipped_tokens
                meter.advance(block.stored)
                yield result

    def _explain(self, byte: int) -> str:
        if self._options.stanford:
            return "has a NUL byte; convert the text to UTF-8, or use `glove vocab --encoding NAME`"
        if not self._options.is_utf8:
            fault = f"has a NUL or a byte that is not {self._options.encoding}"
        else:
            fault = f"is not UTF-8 text (byte {byte:#04x})"
        return f"{fault}; pass --encoding NAME, such as latin-1 or utf-16, or --errors skip"

    def note_skipped(self, stage: str) -> None:
        if self.invalid_bytes:
            self._job.progress.note(
                f"{stage}: skipped {self.skipped_tokens:,} tokens that held {self.invalid_bytes:,} invalid bytes"
            )
