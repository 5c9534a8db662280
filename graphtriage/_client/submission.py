"""Takes one file through a server: uploads it, waits for its run, and fetches the report and the gate."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from compiler_core import phrases, source_lines
from compiler_core.errors import RefusedInput
from compiler_core.export import Refusal, Result
from compiler_core.gate import Gate
from compiler_core.intake.names import readable
from compiler_core.options import Options, spell_budgets, spell_input_shapes
from graphtriage._client.api import Client, ServerError
from graphtriage._client.packing import packed

FIRST_POLL_SECONDS, LAST_POLL_SECONDS = 0.2, 3
PROGRESS_STEPS = 5
SMALL_BYTES = 4 << 20


def form_fields(options: Options) -> dict[str, Any]:
    """Returns the upload's form fields for the options that are set."""
    fields = {
        "mode": options.mode,
        "device": options.device,
        "toolchain": options.toolchain,
        "input": spell_input_shapes(options.input_shapes),
        "output": options.outputs,
        "signature": options.signature,
        "virtual_gpu": options.virtual_gpu,
        "special_values": "true" if options.special_values else "",
        "compare_modes": "true" if options.compare_modes else "",
        "budget": spell_budgets(options.budgets),
        "timeout": options.timeout,
    }
    return {key: value for key, value in fields.items() if value}


@dataclass
class Submission:
    """One file's run on a server.

    Call `upload` and then `wait`. A failure is not raised: it leaves a `Refusal` in `result`.
    """

    client: Client
    file: str
    say: Callable[[str], None]
    run: Any = None
    result: Result | None = None
    gate: Gate | None = None
    is_unfinished: bool = False
    sends_values: bool = False  # Whether a capture's recorded values go with it.

    def upload(
        self, path: Path, attachments: Mapping[str, Path], fields: Mapping[str, Any], limit: int
    ) -> None:
        """Packs and uploads `path`, unless it is over `limit` bytes.

        `attachments` holds the files that go with it, such as its inputs or log, by form field.
        """
        try:
            with ExitStack() as stack:
                body, file_name = stack.enter_context(packed(path, self.sends_values))
                if (size := body.seek(0, 2)) > limit:
                    raise RefusedInput(
                        f"It is {phrases.size(size)}, over the server's limit of {phrases.size(limit)}."
                    )
                files = {"file": (file_name, body)}
                files |= {
                    key: (readable(p.name), stack.enter_context(p.open("rb")))
                    for key, p in attachments.items()
                }
                self.say(f"{self.file}: uploading {phrases.size(size)}")
                self.run = self.client.upload(files, fields, self._progress(size))
            self.say(f"{self.file}: {self.run['url']}")
        except BrokenPipeError:
            raise
        except (RefusedInput, ServerError, OSError, UnicodeError) as error:
            self.result = Refusal(self.file, str(error))

    def wait(self, deadline: float) -> None:
        """Polls until the run ends or `time.monotonic()` passes the deadline, then sets the result."""
        try:
            if self.run:
                self._poll(deadline)
                self._fetch()
        except ServerError as error:
            self.result = Refusal(self.file, str(error))

    def _progress(self, size: int) -> Callable[[float], None]:
        """Returns a callback that reports upload progress in whole lines, which a CI log can show."""
        last = 0

        def report(share: float) -> None:
            nonlocal last
            step, previous = int(share * PROGRESS_STEPS), last
            last = step
            if step > previous and size > SMALL_BYTES:
                self.say(f"{self.file}: {step * 100 // PROGRESS_STEPS}% sent")

        return report

    def _poll(self, deadline: float) -> None:
        pause, last_activity = FIRST_POLL_SECONDS, ""
        while True:
            self.run = self.client.run(self.run["id"])
            if self.run["status"] not in ("queued", "running") or time.monotonic() > deadline:
                return
            activity = self.run["activity"] or self.run["status"]
            if activity != last_activity:
                last_activity = activity
                self.say(f"{self.file}: {activity}")
            time.sleep(pause)
            pause = min(pause * 1.3, LAST_POLL_SECONDS)

    def _fetch(self) -> None:
        run = self.run
        if run["status"] == "done":
            self.result, self.gate = self.client.report(run["id"]), self.client.gate(run["id"])
            # Use the local path, so that SARIF locations point into the repository.
            self.result.input.name = readable(self.file)
            self.result.input.is_folder = Path(self.file).is_dir()
            source_lines.locate(self.result)
        else:
            self.is_unfinished = run["status"] != "failed"
            self.result = Refusal(
                self.file, run["error"] or f"The run is {run['status']}: {run['url']}"
            )
