"""Write a job's rows to a stream, or to a file that a later run can finish."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO

from rankkern.errors import OutputError
from rankkern.jobs.shards import Identity, Shard, difference
from rankkern.matrices.blocks import Blocks
from rankkern.spelling import option
from rankkern.storage import formats, npy
from rankkern.storage.contents import Header
from rankkern.storage.destination import check_room, is_stream, least_size, opened
from rankkern.storage.unfinished import CannotLock, Unfinished, claimed

RowsFrom = Callable[[int], Blocks]


class StreamOutput:
    def __init__(self, output: str, stream: BinaryIO, form: str) -> None:
        self._output = output
        self._stream = stream
        self._form = form

    def expect(self, job: Identity, shape: tuple[int, int], entry_bytes: int) -> None:
        """Refuse what can be refused before the set-up."""
        if not is_stream(self._output):
            check_room(self._output, least_size(shape, entry_bytes, self._form))

    def write(self, job: Identity, header: Header, rows_from: RowsFrom) -> int:
        """Returns the number of rows that were there already."""
        self.expect(job, header.shape, header.dtype.itemsize)
        formats.write(header, rows_from(0), self._form, self._stream)
        return 0


class ResumableOutput:
    """Parquet cannot be appended to. With `resume` its rows are gathered as .npy, and converted."""

    def __init__(self, file: Unfinished, form: str, resume: bool, shard: Shard | None) -> None:
        self._file = file
        self._form = form
        self._gathered = form == "parquet" and resume
        self._settings = {"format": form, "shard": shard and str(shard)}
        self._earlier = file.earlier()

    def expect(self, job: Identity, shape: tuple[int, int], entry_bytes: int) -> None:
        if self._earlier and (cause := difference(self._earlier.job, self._with_settings(job))):
            raise self._file.refusal(cause)
        self._file.check_room((1 + self._gathered) * least_size(shape, entry_bytes, self._form))

    def write(self, job: Identity, header: Header, rows_from: RowsFrom) -> int:
        self.expect(job, header.shape, header.dtype.itemsize)
        file = self._file
        start = self._earlier.rows if self._earlier else 0
        file.begin(self._with_settings(job), self._earlier)
        form = "npy" if self._gathered else self._form
        blocks = rows_from(start)
        blocks = blocks if form == "parquet" else file.recording(blocks)
        formats.write(header, blocks, form, file.stream, start)

        def convert(source: BinaryIO, target: BinaryIO) -> None:
            formats.write(header, npy.read_blocks(source), self._form, target)

        file.finish(convert if self._gathered else None)
        return start

    def _with_settings(self, job: Identity) -> Identity:
        return job | {"settings": job["settings"] | self._settings}


@contextmanager
def open_output(
    output: str, form: str, resume: bool, shard: Shard | None
) -> Iterator[StreamOutput | ResumableOutput]:
    """Every file keeps a record, so that `resume` may come as an afterthought."""
    with ExitStack() as stack:
        try:
            file = None if is_stream(output) else stack.enter_context(claimed(output, resume))
        except CannotLock:
            if resume:
                raise OutputError(
                    f"{option('resume')} needs file locks, and {output} can have none"
                ) from None
            file = None
        if file is None:
            yield StreamOutput(output, stack.enter_context(opened(output)), form)
        else:
            yield ResumableOutput(file, form, resume, shard)
