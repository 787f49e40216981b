"""Lowers `cp.async`, and the barriers in shared memory (`mbarrier`) that can wait for it."""

from collections.abc import Sequence

from grader.cuda.errors import Unsupported
from grader.simulator.machine.state import ARRIVAL_BITS, NOTHING, Flag, Op, Variant
from grader.simulator.ptx import transfers
from grader.simulator.ptx.frame import Frame
from grader.simulator.ptx.listing import Label
from grader.simulator.ptx.literals import literal

_EVEN_UNGROUPED = -1
_PHASE = str(2 * ARRIVAL_BITS)


def copy(frame: Frame, parts: list[str], operands: Sequence[str]) -> None:
    match parts[1:3], operands:
        case ["async", "ca" | "cg"], [to, source, size, *rest]:
            hints = "L2::cache_hint" in parts
            _start(frame, to, source, frame.offset(size), rest[: len(rest) - hints])
        case ["async", "commit_group"], []:
            frame.emit(Op.COPY, variant=Variant.COMMIT)
        case ["async", "wait_group"], [groups]:
            frame.emit(Op.COPY, variant=Variant.WAIT, offset=frame.offset(groups))
        case ["async", "wait_all"], []:
            frame.emit(Op.COPY, variant=Variant.WAIT, offset=_EVEN_UNGROUPED)
        case ["async", "mbarrier"], [place]:
            frame.emit(Op.COPY, variant=Variant.ARRIVE, **transfers.access(frame, parts, place))
            _arrive(frame, parts, "_", place, "1" if "noinc" in parts else "0")
        case _:
            raise Unsupported("bulk copies and the tensor memory accelerator (TMA)", frame.line)


def barrier(frame: Frame, parts: list[str], operands: Sequence[str]) -> None:
    """Its 64 bits hold the arrivals that are still due, those of a whole phase, and the phase."""
    if any("cluster" in part or "_tx" in part for part in parts):
        raise Unsupported("barriers for a cluster or for bulk copies", frame.line)
    match parts[1:2], operands:
        case ["init"], [place, count]:
            state = frame.compute("mul.wide.u32", None, count, str(2**ARRIVAL_BITS + 1))
            frame.emit(Op.STORE, values=(state,), **transfers.access(frame, parts, place))
        case ["inval"], [_]:
            pass
        case ["arrive" | "arrive_drop"], [result, place, *count]:
            _arrive(frame, parts, result, place, count[0] if count else "1")
        case ["test_wait" | "try_wait"], [result, place, earlier, *_]:
            state = frame.temporary()
            access = transfers.access(frame, ["ld", "acquire", *parts], place)
            frame.emit(Op.LOAD, values=(state,), **access)
            phase = (
                earlier if "parity" in parts else frame.compute("shr.u64", None, earlier, _PHASE)
            )
            frame.compute("shr.u64", state, state, _PHASE)
            frame.compute("xor.b64", state, state, phase)
            frame.compute("and.b64", state, state, "1")
            ended = frame.where("setp.ne.u32", state, "0")
            at = transfers.access(frame, parts, place)
            frame.emit(Op.COPY, variant=Variant.ARRIVED, guard=ended, negated=False, **at)
            frame.compute("mov.b64", result, ended)
        case ["pending_count"], [result, state]:
            frame.compute("and.b64", result, state, str(2**ARRIVAL_BITS - 1))
        case _:
            frame.require(False)


def _arrive(frame: Frame, parts: list[str], result: str, place: str, count: str) -> None:
    frame.emit(Op.FENCE, variant=Variant.BLOCK)
    arrivals = frame.compute("cvt.u64.u32", None, count)
    frame.emit(
        Op.ATOMIC,
        variant=Variant.ARRIVE,
        d=frame.result(result),
        b=arrivals,
        c=arrivals if "arrive_drop" in parts else NOTHING,
        **transfers.access(frame, ["red", *parts, "b64"], place),
    )


def _start(frame: Frame, to: str, source: str, size: int, rest: Sequence[str]) -> None:
    """`rest` may say how many bytes to read, or with a predicate to read none. Zeros fill up."""
    frame.require(size in (4, 8, 16) and len(rest) <= 1)
    words = tuple(frame.temporary() for _ in range(size // 4))
    load = transfers.access(frame, ["cp", "global", "b32"], source)
    known = literal(rest[0]) if rest else size
    if known == size:
        frame.emit(Op.LOAD, values=words, **load)
    else:
        for word in words:
            frame.compute("mov.b64", word, NOTHING)
        if frame.is_predicate(rest[0]):
            whole = frame.where("not.pred", rest[0])
        else:
            whole = frame.where("setp.ge.u32", rest[0], str(size))
            _read_bytes(frame, words, source, rest[0])
        frame.emit(Op.LOAD, values=words, guard=whole, negated=False, **load)
    store = transfers.access(frame, ["cp", "shared", "b32"], to)
    frame.emit(Op.STORE, values=words, **store | {"flags": store["flags"] | Flag.COPIED})
    frame.emit(Op.COPY)


def _read_bytes(frame: Frame, words: Sequence[int], source: str, count: str) -> None:
    """For the lanes that read more than nothing and less than all. The others jump past this."""
    most, end = 4 * len(words) - 1, Label()
    less = frame.compute("sub.u32", None, count, "1")
    wanted = frame.where("setp.lt.u32", less, str(most))
    frame.emit(Op.BRANCH, target=end, guard=wanted, negated=True, counted=False)
    load, byte = transfers.access(frame, ["cp", "global", "b8"], source), frame.temporary()
    for at in range(most):
        frame.compute("setp.gt.u32", wanted, count, str(at))
        only = {"guard": wanted, "negated": False}
        frame.emit(Op.LOAD, values=(byte,), **load | only | {"offset": load["offset"] + at})
        frame.compute("bfi.b64", words[at // 4], byte, words[at // 4], str(at % 4 * 8), "8", **only)
    frame.builder.code.append(end)
