"""Give every file of an upload a role: model, log, inputs, or ignored with a reason."""

import filecmp
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path

from compiler_core.errors import RefusedInput
from compiler_core.intake import (
    archives,
    capture,
    decoding,
    dumps,
    formats,
    layout,
    left_out,
    listing,
    names,
    notebook,
    text,
)
from compiler_core.intake.archives import KERAS_CONFIG, KERAS_WEIGHTS, Unpacker
from compiler_core.intake.contents import MAX_GRAPHS, Contents, Files, GraphSource, Values
from compiler_core.intake.formats import FileType
from compiler_core.intake.modules import ModuleWriter
from compiler_core.intake.text import LogFile
from compiler_core.limits import Limits
from compiler_core.report import Role

MAX_NESTING = 3
GRAPH_KINDS = ("savedmodel", "metagraph", "graphdef")
KERAS_FILES = (KERAS_CONFIG, "metadata.json", *KERAS_WEIGHTS)
NOT_A_LOG = "This is text, but it has nothing of a log, a graph or a module."
TOO_MANY = f"Only {MAX_GRAPHS} TensorFlow models of one upload are checked. Upload it on its own."
LOG_IN_A_DOCUMENT = (
    "It looks like a document, but has lines of a log. "
    "If a run wrote them, rename it to end in .log."
)
NOT_SENT = "It could not be read where the upload was packed. It may be a link to nothing."


class Sorter:
    """Fills `contents` with the upload's files, unpacking archives as it meets them.

    Later stages revise the roles of texts and inputs, once they have tried them.
    """

    def __init__(
        self, contents: Contents, scratch: Path, writer: ModuleWriter, limits: Limits
    ) -> None:
        self._contents, self._writer, self._limits = contents, writer, limits
        self._unpacker = Unpacker(limits)
        self._scratch = (scratch / str(number) for number in count())
        self._documents: list[LogFile] = []
        self.paths: Files = {}

    def sort(self, source: Path, name: str, prefix: str = "", as_log: bool = False) -> None:
        """Assigns roles to a file or a folder. The names of the files in it begin with `prefix`."""
        contents, texts_before = self._contents, len(self._contents.texts)
        if source.is_dir():
            self._sort_folder(source, prefix, 0)
        else:
            self._sort_lone_file(source, name, prefix)
        has_models = not as_log and (contents.graphs or contents.modules)
        if len(contents.texts) == texts_before and (len(contents.files) == 1 or not has_models):
            # There is nothing else to read, so the user must have meant the documents as logs.
            for document in self._documents:
                lines = document.module_lines or self._add_modules(
                    document.path, document.name, "text"
                )
                self._add_text(replace(document, module_lines=lines))
        self._documents = []

    def _sort_lone_file(self, path: Path, name: str, prefix: str) -> None:
        """Sorts an upload of one file, looking beside a graph for its checkpoint.

        Raises RefusedInput if the file cannot be used.
        """
        found = formats.detect(path)
        if found.kind not in GRAPH_KINDS:
            self._sort_file(path, name, found, 0, prefix)
            return
        companions = layout.companions(path, found.kind, self._limits, whole_folder=False)
        named = {names.report_path(part, path.parent): part for part in companions.files.values()}
        self._add_graph(name, found, {name: path, **named}, companions)
        for skipped in layout.unreadable_companions(path, found.kind, self._limits):
            shown = names.report_path(skipped.path, path.parent)
            self._contents.leave_out(shown, skipped.reason, matters=True)

    def _sort_folder(self, folder: Path, prefix: str, depth: int) -> None:
        listed, files = listing.of_folder(folder, self._limits), {}
        for path, reason, matters in listed.skipped:
            self._contents.leave_out(
                prefix + names.report_path(path, folder), reason, matters=matters
            )
        for path in listed.files:
            name = prefix + names.report_path(path, folder)
            if path in self._unpacker.unread:
                self._contents.leave_out(name, NOT_SENT, matters=True)
            else:
                files[name] = self.paths[name] = path
        rest = capture.take(files, self._writer, self._contents)
        rest = dumps.take(self._take_keras_folders(rest), self._writer, self._contents)
        types = self._take_graphs(rest, files)
        for name, found in types.items():
            with self._leave_out_if_refused(name, files[name]):
                self._sort_file(files[name], name, found, depth, f"{name}/")

    def _take_keras_folders(self, files: Files) -> Files:
        """Adds the Keras archives that were uploaded unpacked, and returns the other files."""
        rest = dict(files)
        for name, config in files.items():
            has_weights = (config.with_name(weights).is_file() for weights in KERAS_WEIGHTS)
            if config.name == KERAS_CONFIG and name in rest and any(has_weights):
                with self._leave_out_if_refused(name, rest.pop(name)):
                    self._check_graph_limit()
                    folder = name.removesuffix(KERAS_CONFIG)
                    members = {other: rest.pop(other) for other in _keras_parts(folder, rest)}
                    members[name] = config
                    parts = {f"model/{n.removeprefix(folder)}": path for n, path in members.items()}
                    self._add(GraphSource(name, "keras", parts), members)
        return rest

    def _take_graphs(self, rest: Files, files: Files) -> dict[str, FileType]:
        """Adds the graphs with their companion files, and returns the type of each other file."""
        types: dict[str, FileType] = {}
        taken: set[Path] = set()
        # SavedModels go first, so that their companions are never opened. Then the latest step.
        latest_first = sorted(rest, key=lambda name: layout.numbers_in(Path(name)), reverse=True)
        for name in sorted(latest_first, key=lambda n: not _is_saved_model(rest[n])):
            path = rest[name]
            if path in taken:
                continue
            with self._leave_out_if_refused(name, path):
                found = formats.detect(path)
                if found.kind not in GRAPH_KINDS:
                    types[name] = found
                elif not self._is_an_earlier_step(name, path, found):
                    self._check_graph_limit()
                    companions = layout.companions(
                        path, found.kind, self._limits, whole_folder=True
                    )
                    self._add_graph(name, found, files, companions)
                    taken.update(
                        p for at, p in companions.files.items() if _is_only_a_companion(at, p)
                    )
        return {name: types[name] for name in rest if name in types and rest[name] not in taken}

    def _is_an_earlier_step(self, name: str, path: Path, found: FileType) -> bool:
        """True, and records the file as ignored, if it repeats a .meta file of a later step.

        A training run writes the same .meta file at each step, so only the last is checked.
        """
        for graph in self._contents.graphs if found.kind == "metagraph" else ():
            is_same_training_run = re.sub(r"\d+", "", graph.name) == re.sub(r"\d+", "", name)
            later = graph.files.get(graph.main)
            if is_same_training_run and later and filecmp.cmp(later, path, shallow=False):
                reason = f"It is the same graph as '{graph.name}', from an earlier step."
                self._contents.leave_out(name, reason, matters=False)
                return True
        return False

    def _add_graph(
        self, name: str, found: FileType, files: Files, companions: layout.Companions
    ) -> None:
        parts = {"model": files[name], **companions.files}
        graph = GraphSource(name, found.kind, parts, "model", found.is_text, companions.checkpoint)
        self._add(graph, files)

    def _add(self, graph: GraphSource, files: Files) -> None:
        self._check_graph_limit()
        self._contents.graphs.append(graph)
        members = set(graph.files.values())
        for name in (name for name, path in files.items() if path in members):
            reason = "" if name == graph.name else f"It is part of '{graph.name}'."
            self._contents.use(name, Role.MODEL, reason)

    def _check_graph_limit(self) -> None:
        if len(self._contents.graphs) == MAX_GRAPHS:
            raise RefusedInput(TOO_MANY)

    def _sort_file(self, path: Path, name: str, found: FileType, depth: int, prefix: str) -> None:
        """Sorts a file that is not a graph. The names of an archive's members begin with `prefix`."""
        if found.kind == "zip" and self._unpacker.is_keras_archive(path):
            main = "model.keras"
            self._add(GraphSource(name, "keras", {main: path}, main), {name: path})
        elif found.kind == "zip" and archives.is_npz(path):
            self._contents.values.append(Values(name, path))
            reason = "This is an .npz file of arrays, with no model to feed them to."
            self._contents.leave_out(name, reason, matters=False)
        elif found.is_archive:
            self._sort_archive(path, name, found, depth, prefix)
        else:
            self._sort_modules_and_text(path, name, found)

    def _sort_archive(
        self, path: Path, name: str, found: FileType, depth: int, prefix: str
    ) -> None:
        if depth == MAX_NESTING:
            raise RefusedInput(
                f"Archives are nested more than {MAX_NESTING} deep here. Unpack it first."
            )
        folder = next(self._scratch)
        folder.mkdir(parents=True)
        try:
            self._unpacker.unpack(path, found.kind, folder)
        except RefusedInput:
            shutil.rmtree(folder)
            raise
        inner = folder / archives.SINGLE_FILE
        if list(folder.iterdir()) != [inner] or not inner.is_file():
            self._sort_folder(folder, prefix, depth + 1)
            return
        # A file that was only compressed keeps its name.
        with self._leave_out_if_refused(name, inner, names.without_compression_suffix(name)):
            if (found := formats.detect(inner)).kind in GRAPH_KINDS:
                self._add_graph(name, found, {name: inner}, layout.Companions({}, ""))
            else:
                self._sort_file(inner, name, found, depth + 1, prefix)

    def _sort_modules_and_text(self, path: Path, name: str, found: FileType) -> None:
        if not found.is_text:
            self._add_modules(path, name, found.kind)
            return
        path = decoding.as_utf8(path, next(self._scratch))
        if found.kind == "notebook":
            self._add_notebook(path, name)
            return
        if names.OF_SOURCE_CODE.search(name):
            self._defer_document(LogFile(path, name))
            return
        log = LogFile(path, name, self._add_modules(path, name, found.kind))
        has_a_log_name = names.OF_A_LOG.search(name)
        if names.OF_A_DOCUMENT.search(name) or (not has_a_log_name and text.is_word_list(path)):
            self._defer_document(log)
        else:
            self._add_text(log)

    def _add_notebook(self, path: Path, name: str) -> None:
        outputs = next(self._scratch)
        outputs.parent.mkdir(parents=True, exist_ok=True)
        read = notebook.write_as_log(path, outputs)
        self._add_text(
            LogFile(outputs, name, self._add_modules(outputs, name, "text"), notebook=read)
        )

    def _add_modules(self, path: Path, name: str, kind: str) -> tuple[range, ...]:
        """Adds the XLA modules in a file, and returns the range of lines that each occupies."""
        modules = self._writer.of_file(path, kind)
        self._contents.modules.update({replace(module, file=name): name for module in modules})
        if modules:
            self._contents.use(name, Role.MODEL)
        return tuple(range(module.first_line, module.last_line + 1) for module in modules)

    def _add_text(self, log: LogFile) -> None:
        """Adds a possible log. Unless it holds modules, it is ignored until the log stage reads it."""
        self._contents.texts.append(log)
        if log.module_lines:
            self._contents.use(log.name, Role.MODEL)
            return
        # Text protos of other messages, such as label maps, are common beside a model.
        is_a_model = names.OF_A_MODEL.search(log.name) and not log.name.lower().endswith(".pbtxt")
        self._contents.leave_out(log.name, NOT_A_LOG, matters=bool(is_a_model))

    def _defer_document(self, document: LogFile) -> None:
        """Sets aside source code or a document, which is read as a log only if nothing else is."""
        self._documents.append(document)
        if text.has_log_messages(document.path):
            self._contents.leave_out(document.name, LOG_IN_A_DOCUMENT, matters=True)
        elif not document.module_lines:
            reason = "This is source code, a document, a table or a word list."
            self._contents.leave_out(document.name, reason, matters=False)

    @contextmanager
    def _leave_out_if_refused(self, name: str, path: Path, plain_name: str = "") -> Iterator[None]:
        """Records a refused file as ignored instead of raising, so that the rest is still checked."""
        try:
            yield
        except RefusedInput as refusal:
            matters = left_out.could_matter(plain_name or name, path, refusal)
            reason = str(refusal).removesuffix(formats.ACCEPTED).strip()
            if not matters and len(self.paths) > 1:
                reason = left_out.harmless_reason(name) or reason
            self._contents.leave_out(name, reason, matters=matters)


def _keras_parts(folder: str, files: Files) -> list[str]:
    fixed = [folder + part for part in KERAS_FILES]
    return [name for name in files if name in fixed or name.startswith(f"{folder}assets/")]


def _is_saved_model(path: Path) -> bool:
    return path.name.lower() in layout.SAVED_MODEL_NAMES


def _is_only_a_companion(job_path: str, path: Path) -> bool:
    """True unless the graph's companion is an asset that may itself be a model or a log."""
    is_an_asset = job_path.startswith("assets/")
    return not (is_an_asset and (names.suggests_an_input(job_path) or text.has_log_messages(path)))
