"""A vocabulary's own file: its words, how the text was read, and where that text is."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from glovetools.formats.container import Reader, Settings, Writer, is_native
from glovetools.formats.corpus import Block, Corpus, Files, Fingerprint
from glovetools.formats.tokens import TextOptions
from glovetools.formats.vocabulary import Vocabulary, read_sections, read_text, write_sections, write_text
from glovetools.runtime.errors import DataError, OptionError
from glovetools.runtime.inputs import Source, StrPath, open_input

FORMATS = ("native", "stanford")


@dataclass(frozen=True)
class Origin:
    """The files that a vocabulary was counted from."""

    roots: list[str]
    files: list[Fingerprint]

    @classmethod
    def of(cls, corpus: Files) -> Origin:
        return cls([str(Path(root).absolute()) for root in corpus.roots], corpus.fingerprints)

    def reopen(self) -> Files:
        """Return the corpus, which refuses to be read if it has changed."""
        try:
            corpus = Files(self.roots)
        except FileNotFoundError as error:
            raise DataError(
                f"{error.filename}: the vocabulary's corpus is gone; name its new place"
            ) from None
        corpus.expect(self.files)
        return corpus


@dataclass(frozen=True)
class VocabularyFile:
    """Stanford's text gives only `parts`."""

    parts: Iterable[Vocabulary]  # In pieces, so that a huge one can be written as it is made.
    settings: Settings
    text: TextOptions | None = None
    origin: Origin | None = None
    corpus: Corpus | None = None  # Text that has no origin, since it came as a stream.

    def vocabulary(self) -> Vocabulary:
        return Vocabulary.join(self.parts)


def write_vocabulary(file: BinaryIO, content: VocabularyFile, format_name: str = "native") -> None:
    if format_name == "stanford":
        return write_text(file, content.parts)
    text, origin = content.text or TextOptions(), content.origin
    writer = Writer(
        file,
        "vocabulary",
        content.settings,
        text=vars(text),
        roots=origin.roots if origin else [],
        files=origin.files if origin else [],
    )
    write_sections(writer, content.parts)
    for block in content.corpus.blocks(text) if content.corpus else ():
        writer.write("corpus", block.text)
    writer.finish()


def read_native(reader: Reader) -> VocabularyFile:
    """Read the words. A corpus that follows them is read only as its blocks are asked for."""
    try:
        text = TextOptions(**reader.field("text", dict))
        files: list[Any] = reader.field("files", list)
        roots = [str(root) for root in reader.field("roots", list)]
        origin = Origin(roots, [Fingerprint(str(path), int(size), int(sum_)) for path, size, sum_ in files])
    except TypeError, ValueError, OverflowError, OptionError:
        raise reader.damaged("its head is wrong") from None
    vocabulary = read_sections(reader)
    name = f"the corpus in {reader.source.name}"

    def blocks() -> Iterator[Block]:
        for payload in reader.read_all("corpus"):
            yield Block(payload, name, False, len(payload))
        reader.finish()

    corpus = Corpus(name, blocks()) if reader.peek() == "corpus" else None
    if corpus is None:
        reader.finish()
    return VocabularyFile([vocabulary], reader.settings, text, origin if roots else None, corpus)


def read_vocabulary_file(source: Source) -> VocabularyFile:
    if is_native(source):
        return read_native(Reader(source, "vocabulary"))
    return VocabularyFile([read_text(source)], {})


def drain(content: VocabularyFile) -> None:
    """Read past a corpus that is not wanted, so that the file is checked to its end."""
    for _ in content.corpus.blocks(TextOptions()) if content.corpus else ():
        pass


def read_vocabulary(path: StrPath) -> Vocabulary:
    """Return the words of a native vocabulary or of Stanford's."""
    with open_input(path) as source:
        drain(content := read_vocabulary_file(source))
    return content.vocabulary()
