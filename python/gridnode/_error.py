"""The package's one exception."""

FAILED = 1
BAD_INPUT = 2


class Error(Exception):
    """A failure, with the programs' exit code: 1, the job failed; 2, wrong input; 3, no grid, or it refuses."""

    def __init__(self, message: str, exit_code: int = BAD_INPUT) -> None:
        super().__init__(message)
        self.exit_code = exit_code
