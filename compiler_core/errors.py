"""The ways in which a diagnosis ends without a report."""


class RefusedInput(Exception):
    """The file or an option cannot be used. The message names the cause and what to try."""


class Cancelled(Exception):
    """The caller withdrew the run."""


class EngineUnavailable(Exception):
    """The engine did not start, or died. Nothing is known about the upload."""


class EngineMissing(RefusedInput, EngineUnavailable):
    """The toolchain does not hold this engine, so no retry can help."""


class DiskFull(EngineUnavailable):
    """Something other than this job has filled the disk that it works on."""


class CannotConfine(EngineUnavailable):
    """This system cannot confine engine calls, and running without that was not allowed."""
