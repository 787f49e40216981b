"""The state of lowering: one `Builder` for a kernel, and a `Frame` for each copy of a function."""

import bisect
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from grader.cuda import limits
from grader.cuda.errors import TooLarge, Unsupported
from grader.cuda.names import plain_name
from grader.cuda.ptx import NAME, Function, Statement, Unit, Variable, parameter_offsets
from grader.simulator import addresses
from grader.simulator.machine import state
from grader.simulator.machine.operations import operation
from grader.simulator.machine.state import DEPTH, DISCARD, NOTHING, Op, Space, Variant
from grader.simulator.ptx.listing import Array, Copy, Input, Label, Step
from grader.simulator.ptx.literals import literal

SPECIAL = re.compile(
    r"%(n?tid|nctaid)\.[xyz]|%(laneid|warpid|lanemask_(eq|[lg][te])|dynamic_smem_size)"
)
_FIXED = {"%ctaid.x": state.BLOCK_X, "%ctaid.y": state.BLOCK_Y, "%ctaid.z": state.BLOCK_Z}
_KNOWN = {"WARP_SZ": state.LANES, "%smid": 0, "%nsmid": 1}
_STACK_POINTERS = ("%SP", "%SPL")
_ADDRESS_MOVES = ("mov.b64", "mov.u64")
_VARIANTS = {"and.pred": Variant.AND, "or.pred": Variant.OR}
TEMPORARIES = 12


class Builder:
    """What all the frames of one kernel share."""

    def __init__(self, unit: Unit, symbols: Mapping[str, int]) -> None:
        self.unit, self.symbols = unit, symbols
        self.code: list[Step | Label] = []
        self.emitted = 0
        self.inputs: dict[Any, int] = {}
        self.arrays: dict[object, Array] = {}
        self.next_slot = self.slots = TEMPORARIES
        self.passed: list[int] = []  # carries arguments and results to and from real calls

    def input(self, value: Input) -> int:
        """The slot that holds a constant, a special register or a kernel parameter."""
        if isinstance(value, int):
            value = (value + 2**63) % 2**64 - 2**63
        return self.inputs.setdefault(value, -state.RESERVED_SLOTS - 1 - len(self.inputs))

    def reserve(self, count: int) -> list[int]:
        self.next_slot += count
        self.slots = max(self.slots, self.next_slot)
        return list(range(self.next_slot - count, self.next_slot))

    def array(
        self, key: object, name: str, space: Space, size: int, recursive: bool = False
    ) -> int:
        """The address of a launch's own array, which is made on first use."""
        if key not in self.arrays:
            shared = space == Space.SHARED
            alike = sum((each.space == Space.SHARED) == shared for each in self.arrays.values())
            window = alike + (addresses.SHARED + 1 if shared else addresses.FIRST_PRIVATE)
            if window >= (addresses.FIRST_PRIVATE if shared else addresses.FIRST_ALLOCATION):
                raise TooLarge(f"The simulator allows {alike} {space.name.lower()} arrays.")
            self.arrays[key] = Array(name, space, window, size, recursive=recursive)
        place = addresses.shared_address if space == Space.SHARED else addresses.window_address
        return place(self.arrays[key].window)


class Frame:
    """Gives slots to the registers of one copy of a function, and emits its steps."""

    def __init__(
        self,
        builder: Builder,
        function: Function,
        *,
        recursive: bool = False,
        caller: "Frame | None" = None,
    ) -> None:
        self.builder, self.function, self.recursive = builder, function, recursive
        self.body = function.body or []
        self.labels: dict[str, Label] = defaultdict(Label)
        self.exit: Label | None = None
        self.depth: int = caller.depth + 1 if caller else 0
        self.line: int | None = caller.line if caller else None
        self._called_from: int | None = caller.kernel_line if caller else None
        self.kernel_line: int | None = self._called_from
        self.statement = 0
        self.guard, self.negated = NOTHING, False
        self._temporaries, self._opcode = 0, ""
        labels = {name for each in self.body if each.opcode == "label" for name in each.operands}
        parameters = {each.name for each in (*function.parameters, *function.returns)}
        taken = {
            *labels,
            *parameters,
            *function.variables,
            *builder.symbols,
            *builder.unit.variables,
        }
        names = dict.fromkeys(
            name
            for statement in self.body
            for name in NAME.findall(" ".join((statement.guard, *statement.operands)))
            if name not in taken and name not in builder.unit.functions
        )
        self.registers = dict(zip(names, builder.reserve(len(names)), strict=True))
        called_from = (caller.copy, caller.statement) if caller else ()
        self.copy: Copy = Copy(function, self.registers, {}, *called_from)
        (self.carry,) = builder.reserve(1)
        # The parameters of calls live in registers too, four bytes to a slot.
        self.words = {
            name: builder.reserve(word_count(variable))
            for name, variable in function.variables.items()
            if variable.space == "param"
        }
        self._depot = next((n for n in function.variables if n.startswith("__local_depot")), None)
        self._pieces = [0] if builder.unit.short_locals else self._local_pieces()
        # A parameter whose address is taken is copied to local memory.
        moved = {
            each.operands[-1]
            for each in self.body
            if each.opcode in _ADDRESS_MOVES and each.operands
        }
        self.spilled = [
            each.name
            for each in function.parameters
            if each.name in moved and not function.is_kernel
        ]

    def begin(self, statement: Statement) -> None:
        self._temporaries, self._opcode = 0, statement.opcode
        self.line = statement.line or self.line
        self.kernel_line = self._called_from or statement.outer_line or self.kernel_line
        self.negated = statement.guard.startswith("!")
        guard = statement.guard.lstrip("!")
        self.require(not guard or guard in self.registers)
        self.guard = self.registers[guard] if guard else NOTHING

    def require(self, condition: object) -> None:
        """Refuse the statement that is being lowered, unless `condition` holds."""
        if not condition:
            raise Unsupported(f"this form of `{self._opcode[:40]}`", self.line)

    def offset(self, text: str) -> int:
        """The number of bytes after the `+` of an address. No text means 0."""
        offset = literal(text or "0")
        self.require(offset is not None and -(2**63) <= offset < 2**63)
        return offset or 0

    def emit(self, op: Op, **fields: Any) -> None:
        self.builder.emitted += 1
        if self.builder.emitted > limits.MAX_INSTRUCTIONS:
            raise TooLarge(
                f"The kernel compiles to more than {limits.MAX_INSTRUCTIONS:,} instructions, "
                "which is the simulator's limit."
            )
        usual: dict[str, Any] = {"guard": self.guard, "negated": self.negated}
        if self.builder.unit.debug:
            usual |= {"copy": self.copy, "statement": self.statement}
        step = Step(op, line=self.line, kernel_line=self.kernel_line, **(usual | fields))
        self.builder.code.append(step)

    def compute(
        self, opcode: str, result: str | int | None, *operands: str | int, **more: Any
    ) -> int:
        """Emit one computation. Operands are PTX text or slots; no `result` means a temporary."""
        found = operation(opcode)
        if found is None or len(found[1]) != len(operands):
            raise Unsupported(f"the instruction `{opcode}`", self.line)
        slots = [self.source(each, kind) for each, kind in zip(operands, found[1], strict=True)]
        d = self.temporary() if result is None else self.result(result)
        copies = {"mov": Variant.MOVE, "selp": Variant.SELECT}
        variant = copies.get(opcode.partition(".")[0]) or _VARIANTS.get(opcode, Variant.PLAIN)
        fields = dict(zip("abce", slots, strict=False))
        self.emit(
            Op.COMPUTE, d=d, function=found[0], variant=variant, opcode=opcode, **fields | more
        )
        return d

    def where(self, opcode: str, *operands: str | int) -> int:
        """A predicate that holds where the statement's guard does and this computation is true."""
        slot = self.compute("mov.b64", None, NOTHING, guard=NOTHING)
        return self.compute(opcode, slot, *operands)

    def is_predicate(self, operand: str) -> bool:
        """Registers are not declared here, so this looks at what sets it."""
        name = operand.lstrip("!")
        return any(
            name in each.operands[0].split("|")
            for each in self.body
            if each.operands and (each.opcode.startswith("setp") or each.opcode.endswith(".pred"))
        )

    def temporary(self) -> int:
        """A slot that is free until the statement ends."""
        self._temporaries += 1
        if self._temporaries > TEMPORARIES:
            raise Unsupported("an instruction with so many parts", self.line)
        return self._temporaries - 1

    def result(self, operand: str | int) -> int:
        if isinstance(operand, int):
            return operand
        if operand != "_" and operand not in self.registers:
            raise Unsupported(f"the operand `{operand[:40]}`", self.line)
        return DISCARD if operand == "_" else self.registers[operand]

    def source(self, operand: str | int, kind: str = "b64") -> int:
        if isinstance(operand, int):
            return operand
        if operand in _FIXED:
            return _FIXED[operand]
        if SPECIAL.fullmatch(operand):
            return self.builder.input(operand)
        if (value := _KNOWN.get(operand, literal(operand, kind))) is not None:
            return self.builder.input(value)
        if operand.startswith("!") and not operand.startswith("!!"):
            return self.compute("not.pred", None, operand[1:])
        if operand in self.registers:
            return self.registers[operand]
        name, _, offset = operand.partition("+")
        return self.address_of(name.strip(), self.offset(offset))

    def address_of(self, name: str, offset: int) -> int:
        """The slot that holds the address of a variable, plus `offset`."""
        builder = self.builder
        variable = self.function.variables.get(name) or builder.unit.variables.get(name)
        if name in builder.symbols:
            return builder.input(builder.symbols[name] + offset)
        if variable and variable.space == "shared":
            key, size = ("dynamic", -1) if variable.external else (name, variable.size)
            return builder.input(builder.array(key, plain_name(name), Space.SHARED, size) + offset)
        if variable and variable.space == "local":
            pieces = self._pieces if name.startswith("__local_depot") else []
            starts = [0, *(start for start in pieces if 0 < start < variable.size)]
            index = max(bisect.bisect_right(starts, offset) - 1, 0)
            size = [*starts, variable.size][index + 1] - starts[index]
            base = builder.array((self, name, index), "", Space.LOCAL, size, self.recursive)
            self.copy.stack[base >> addresses.WINDOW_BITS] = starts[index]
            slot = builder.input(base + offset - starts[index])
            return self.compute("add.s64", None, slot, DEPTH) if self.recursive else slot
        if self.function.is_kernel and name in (places := parameter_offsets(self.function)):
            base = builder.array("parameters", "the parameters", Space.CONSTANT, places[""])
            return builder.input(base + places[name] + offset)
        if name in self.spilled:
            size = 4 * len(self.words[name])
            base = builder.array((self, name), "", Space.LOCAL, size, self.recursive)
            slot = builder.input(base + offset)
            return self.compute("add.s64", None, slot, DEPTH) if self.recursive else slot
        raise Unsupported(f"the operand `{name[:40]}`", self.line)

    def stack_address(self, base: str, offset: int) -> int | None:
        """If `base` is the stack pointer, the slot that holds the address `base + offset`."""
        depot = self._depot if base in _STACK_POINTERS else None
        return self.address_of(depot, offset) if depot else None

    def whole_local_address(self, slot: int) -> int:
        """A short address has lost its array, but then the function has only one."""
        if not (self.builder.unit.short_locals and self._depot):
            return slot
        offset = self.compute("and.b64", None, slot, "0xFFFFFFFF")
        return self.compute("add.s64", None, offset, self.address_of(self._depot, 0))

    def _local_pieces(self) -> list[int]:
        """Where each local array starts. The compiler lays them end to end in one "depot"."""
        starts = {0}
        for statement in self.body:
            if any(operand in _STACK_POINTERS for operand in statement.operands[1:]):
                offset = literal(statement.operands[-1])
                if statement.opcode.startswith("add.") and offset is not None:
                    starts.add(offset)
                elif statement.operands[0] not in _STACK_POINTERS:
                    return [0]
        return sorted(starts)


def word_count(variable: Variable) -> int:
    return -(-variable.size // 4)
