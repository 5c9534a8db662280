"""Find the HLO and StableHLO modules in a text, such as a log or a pasted message.

Text that is not part of a module is blanked, so that line and column numbers match the upload.
Everything inside a computation is kept, valid or not, for XLA's parser to judge.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise
from pathlib import Path

import re2

from compiler_core.intake.pasted import Line, Reader
from compiler_core.intake.text import contains_any
from compiler_core.logs.line_ends import open_lines, with_plain_ends

# These are separate patterns because RE2 can skip ahead to a literal prefix only in a pattern that
# has no alternatives to it.
_MODULE_MARKERS = [
    re2.compile(marker)
    for marker in (
        rb"HloModule",
        rb"func(?:\.func| (?:\w+ )?@)",
        rb"ROOT +%?[\w.-]+ *=",
        rb"ENTRY +%?[\w.-]+",
        rb"\{(?:\s|//.*)*%?[\w.-]+ *= *\(*\w+\[",
    )
]
_SEPARATOR = re.compile(r"\s*(?:// ?-----|```|~~~)")
_HEADER = re.compile(r"\bHloModule\s+%?([\w.-]++)\s*+(?:[,:]|$|ENTRY\b|%?[\w.-]++\s*[({])")
_COMPUTATION = re.compile(
    r"\s*+(ENTRY\s+)?(?!ROOT\b)%?[A-Za-z_][\w.-]*+\s*+"
    r"(?:$|\(\s*+(?:%?[\w.-]++\s*:|\)|$)|\{\s*+(?:$|(?:ROOT\s+)?%?[\w.-]++\s*=))"
)
_INSTRUCTION = re.compile(
    r"(?<![\w.-])[\w.-]++\s*=\s*(?:\([\s(]*+(?:\)\s+\w|[a-z]\w*\[)|[a-z]\w*\[[^\]]*\]\S*\s+[a-z][\w-]*\()"
)
_TABLE = re.compile(r'\s*(?:(?:FileNames|FunctionNames|FileLocations|StackFrames)\s*$|\d+ ["{])')
_MLIR_MODULE = re.compile(r'\s*+(?:module(?: @\S+)?(?: attributes)? \{|"builtin\.module"\()')
_MLIR_FUNCTION = re.compile(r'\s*+(?:func\.func\b|"func\.func"|func (?:\w+ )?@)')
_MLIR_ALIAS = re.compile(r"\s*+(?:[#!][\w.]+ = |sdy\.mesh @)")
_OTHER_DIALECT = re.compile(r'= "?(?:tf|tfl|tf_executor|torch|tt|llvm|linalg|onnx)\.')
_BRACKET = re.compile(r"[()]|(?<!\])\{")
_CONTINUATIONS = ("{", "->", ")", "attributes", ",")
BLOCK_CHARACTERS = 1 << 18
MAX_LINES_WITHOUT_CODE = 500
# A line is split at its last this many carriage returns. What precedes them is read as one piece.
MAX_REDRAWS = 200
SEARCHED_CHARACTERS = 4000


@dataclass
class Found:
    """One module found in a text. `lines` starts at line `first_line` of that text."""

    form: str  # "hlo" or "stablehlo".
    first_line: int
    lines: list[str] = field(default_factory=list)
    name: str = ""
    has_header: bool = False  # It starts with `HloModule` or MLIR's `module`.
    has_entry: bool = False
    has_code: bool = False
    cut_off: bool = False  # It ends with a brace still open.
    follows_an_entry: bool = False  # It starts directly after another module's ENTRY computation.

    def add(self, number: int, line: str) -> None:
        skipped = number - self.first_line - len(self.lines)
        if skipped < 0:
            self.lines[-1] += f" {line}"
        else:
            self.lines += [""] * skipped + [line]

    @property
    def text(self) -> str:
        return "\n".join(self.lines) + "\n"


@dataclass
class _Signature:
    """The name and signature of a computation or function whose body has not opened yet."""

    lines: list[Line] = field(default_factory=list)
    parentheses: int = 0
    is_generic: bool = False  # MLIR's generic form has its body inside the parentheses.
    opens_a_body: bool = False

    def __bool__(self) -> bool:
        return bool(self.lines)

    def add(self, line: Line) -> None:
        """Adds a line. The body opens at a brace outside parentheses that is not a layout's."""
        self.is_generic |= not self.lines and line.code.lstrip().startswith('"')
        self.lines.append(line)
        for bracket in _BRACKET.findall(line.code):
            self.parentheses += {"(": 1, ")": -1}.get(bracket, 0)
            self.opens_a_body |= bracket == "{" and (self.parentheses <= 0 or self.is_generic)

    def is_continued_by(self, code: str) -> bool:
        if len(self.lines) >= MAX_LINES_WITHOUT_CODE:
            return False
        if self.parentheses > 0:
            # A traceback may quote a call with an unclosed parenthesis. It must not swallow a module.
            return not (
                _MLIR_ALIAS.match(code) or (_starts_signature(code) and _BRACKET.search(code))
            )
        is_unfinished = self.lines[-1].code.rstrip().endswith(("->", ","))
        return is_unfinished or code.lstrip().startswith(_CONTINUATIONS)


def modules_in(path: Path) -> Iterator[Found]:
    """Yields the modules of a UTF-8 text file, in order."""
    # Most logs hold no module, and a search of the raw bytes rules that out quickly.
    if not contains_any(path, _MODULE_MARKERS, BLOCK_CHARACTERS):
        return
    scanner, first = _Scanner(), 1
    # Scanning line by line is slow, so it is done only in blocks near a module marker.
    for (text, has_marker), (_, next_has_marker) in pairwise(chain(_blocks(path), [("", False)])):
        if has_marker or next_has_marker or not scanner.is_idle:
            for number, line in enumerate(text.removesuffix("\n").split("\n"), first):
                for redraw in line.rsplit("\r", MAX_REDRAWS):
                    scanner.read(number, redraw)
            yield from scanner.take()
        first += text.count("\n")
    scanner.end()
    yield from scanner.take()


def _blocks(path: Path) -> Iterator[tuple[str, bool]]:
    """Yields blocks of whole lines, each with whether it has a module marker.

    A very long line is split across blocks, unless it is part of a module.
    """
    with open_lines(path) as file:
        while text := file.read(BLOCK_CHARACTERS):
            text += file.readline(BLOCK_CHARACTERS)
            last = text[text.rfind("\n") + 1 :][:SEARCHED_CHARACTERS]
            if _INSTRUCTION.search(last) or ".constant " in last or "HloModule" in last:
                text += file.readline()
            text = with_plain_ends(text)
            yield text, _has_marker(text.encode(errors="replace"))


def _has_marker(data: bytes) -> bool:
    return any(marker.search(data) for marker in _MODULE_MARKERS)


class _Scanner:
    """A state machine that is fed lines, and collects the modules among them."""

    def __init__(self) -> None:
        self.done: list[Found] = []
        self._reader = Reader()
        self._module: Found | None = None
        self._aliases: list[Line] = []
        self._signature = _Signature()
        self._depth = 0
        self._header_continues = False
        self._is_adjacent = False  # No other text has come since the module's last line.
        self._logged = False  # The module itself was printed through the logger.
        self._lines_without_code = 0

    @property
    def is_idle(self) -> bool:
        return not (self._depth or self._signature or self._is_adjacent)

    def take(self) -> list[Found]:
        taken, self.done = self.done, []
        return taken

    def end(self) -> None:
        """Ends the current module, and keeps it if it holds HLO or StableHLO code."""
        module = self._module
        # XLA defines names before use, so a computation directly after an ENTRY is unreachable.
        if module and module.has_code and (module.has_entry or not module.follows_an_entry):
            module.cut_off = self._depth > 0
            if module.form == "hlo" or not _OTHER_DIALECT.search(module.text):
                self.done.append(module)
        self._module, self._signature = None, _Signature()
        self._depth = self._lines_without_code = 0
        self._header_continues = self._is_adjacent = False

    def read(self, number: int, raw: str) -> None:
        line = self._reader.read(number, raw, inside=self._depth > 0, near=self._is_adjacent)
        header = _HEADER.search(line.code) if "HloModule" in line.code else None
        if _SEPARATOR.match(line.text):
            self._reader.in_comment = False
            self.end()
        elif header:
            module = self._begin("hlo", line)
            module.name, module.has_header = header[1], True
            self._keep(line.from_column(header.start()))
        elif self._depth or self._header_continues:
            if self._logged or not line.logged:
                self._keep(line)
        elif line.code.strip():
            self._read_outside(line)

    def _read_outside(self, line: Line) -> None:
        """Reads a line that is outside the body of any computation."""
        code, form = line.code, self._module.form if self._module and self._is_adjacent else ""
        if self._signature and not self._signature.is_continued_by(code):
            self._signature, self._is_adjacent, form = _Signature(), False, ""
        if self._signature or _starts_signature(code):
            if form == "hlo" and not self._signature and _TABLE.match(line.text):
                self._keep(line)
                return
            self._signature.add(line)
            if self._signature.opens_a_body:
                self._open_body()
        elif _MLIR_ALIAS.match(code) and form != "stablehlo":
            self._aliases.append(line)
        elif (form == "stablehlo" and _MLIR_ALIAS.match(code)) or (
            form == "hlo" and _is_stray(line)
        ):
            self._keep(line)
        else:
            self._is_adjacent, self._aliases = False, []

    def _open_body(self) -> None:
        """Adds the pending signature to the current module, or starts a new module with it."""
        signature, module = self._signature.lines, self._module
        first = signature[0].code
        if _MLIR_MODULE.match(first) or _MLIR_FUNCTION.match(first):
            joins = (
                module
                and module.form == "stablehlo"
                and self._is_adjacent
                and not module.has_header
            )
            if _MLIR_MODULE.match(first) or not joins:
                self._begin("stablehlo", signature[0]).has_header = bool(_MLIR_MODULE.match(first))
        else:
            is_hlo = module is not None and module.form == "hlo"
            if (
                not module
                or not is_hlo
                or module.has_entry
                or not (module.has_header or self._is_adjacent)
            ):
                follows = is_hlo and self._is_adjacent
                module = self._begin("hlo", signature[0])
                module.follows_an_entry = follows
            module.has_entry = first.split()[0] == "ENTRY"
            module.has_code |= module.has_header
        self._signature = _Signature()
        for line in signature:
            self._keep(line, in_signature=line is not signature[-1])

    def _begin(self, form: str, line: Line) -> Found:
        self.end()
        aliases = self._aliases if form == "stablehlo" else []
        self._module = Found(form, (aliases or [line])[0].number)
        for alias in aliases:
            self._module.add(alias.number, alias.text)
        self._aliases, self._logged = [], line.logged
        return self._module

    def _keep(self, line: Line, in_signature: bool = False) -> None:
        """Adds a line to the current module, and tracks the depth of braces."""
        module, code = self._module, line.code
        if not module:
            return
        in_the_header = not module.has_code and module.form == "hlo" and module.has_header
        was_inside = self._depth > 0 or "{" in code
        self._depth = max(0, self._depth + code.count("{") - code.count("}"))
        if was_inside and not self._depth and not in_signature:
            line = line.without_trailing_text(module.form)
        module.add(line.number, line.without_comments() if module.form == "hlo" else line.text)
        self._is_adjacent = True
        if code.strip():
            self._header_continues = in_the_header and code.rstrip().endswith(",")
        is_code = (
            _INSTRUCTION.search(code[:SEARCHED_CHARACTERS])
            if module.form == "hlo"
            else "func" in code
        )
        module.has_code |= bool(is_code and (was_inside or in_signature))
        is_log = line.logged or not (is_code or "%" in code or "=" in code or module.form != "hlo")
        self._lines_without_code = (
            self._lines_without_code + 1 if is_log and code.strip() and not is_code else 0
        )
        # Many braces in a log open no computation, and a truncated computation never closes.
        is_over = not (module.has_code or module.has_header or self._depth or in_signature)
        if is_over or (
            self._depth
            and self._lines_without_code > MAX_LINES_WITHOUT_CODE
            and not _in_a_literal(code)
        ):
            self.end()


def _in_a_literal(code: str) -> bool:
    return code.lstrip()[:1] in "{}-0123456789"


def _starts_signature(code: str) -> bool:
    return bool(_COMPUTATION.match(code) or _MLIR_FUNCTION.match(code) or _MLIR_MODULE.match(code))


def _is_stray(line: Line) -> bool:
    """True for a line of HLO that lies outside any computation.

    An instruction there means an extra closing brace. It is kept so that the parser reports the
    error.
    """
    code = line.code[:SEARCHED_CHARACTERS].strip()
    instruction = _INSTRUCTION.match(re.sub(r"^(ROOT\s+)?%?", "", code))
    return bool(instruction or code in ("{", "}") or code[:1] == "," or _TABLE.match(line.text))
