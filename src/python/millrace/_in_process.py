"""workers=0: the job's one worker has this process for its interpreter."""

import contextlib
import os

from millrace._interpreter import Server
from millrace._plan import Step


class _OwnServer(Server):
    def __init__(self, owner: "InProcess", from_worker: int, to_worker: int) -> None:
        super().__init__(from_worker, to_worker)
        self._owner = owner

    def load_steps(self, path: str) -> list[Step]:
        return self._owner.steps

    def may_retry(self, error: BaseException) -> bool:
        import bdb

        if not isinstance(error, Exception) or isinstance(error, bdb.BdbQuit):
            self._owner.stop = error
            raise error
        self._owner.last_error = error
        return self._owner.skips_records


class InProcess:
    """The worker starts `relay` in place of an interpreter."""

    def __init__(self, steps: list[Step], skips_records: bool) -> None:
        self.steps = steps
        self.skips_records = skips_records
        self.last_error: Exception | None = None
        self.stop: BaseException | None = None
        self.from_worker, self._kept_open = os.pipe()
        self._relayed, self._to_worker = os.pipe()
        here = f"/proc/{os.getpid()}/fd"
        self.relay = (
            f"cat {here}/{self._relayed} > /dev/fd/10 &"
            f" exec cat > {here}/{self.from_worker}"
        )
        self._server: Server | None = None

    def serve(self) -> bool:
        """Call it when `from_worker` is ready. False once the worker has gone."""
        if self._server is None:
            # From now on the pipe ends when the relay does.
            os.close(self._kept_open)
            self._kept_open = -1
            # A job that has no task left may have ended by now.
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                self._server = _OwnServer(self, self.from_worker, self._to_worker)
            return self._server is not None
        goes_on = self._server.serve_task()
        if self.stop:
            raise self.stop
        return goes_on

    def close(self) -> None:
        if self._server:
            self._server.close()
        for fd in self.from_worker, self._kept_open, self._relayed, self._to_worker:
            with contextlib.suppress(OSError):
                os.close(fd)
