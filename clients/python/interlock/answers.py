"""The daemon's answers. Reading is strict about what a caller acts on, and passes over fields that it does not know."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self, TypeVar, get_args

from .errors import Unavailable

T = TypeVar("T")
Json = dict[str, Any]
Verdict = Literal["allow", "ask", "deny"]
State = Literal["pending", "approved", "denied", "expired", "void"]
Ending = Literal["exited", "signaled", "timeout", "out_of_memory", "stopped", "failed"]


def required(answer: Json, key: str, kind: type[T]) -> T:
    value = answer.get(key)
    if type(value) is not kind:
        raise Unavailable(f'Interlock\'s answer has no valid "{key}"; is the daemon much newer than this client?')
    return value


def _optional(answer: Json, key: str, kind: type[T]) -> T | None:
    return None if answer.get(key) is None else required(answer, key, kind)


def _one_of(answer: Json, key: str, choices: object) -> Any:
    value = required(answer, key, str)
    if value not in get_args(choices):
        raise Unavailable(f"Interlock's answer has the unknown {key} {value[:40]!r}; update this client")
    return value


@dataclass(frozen=True)
class Labels:
    """How private, and how exposed to strangers' text, a session is: each 0 to 100."""

    data: int
    untrusted: int

    @classmethod
    def read(cls, answer: Json) -> Self:
        return cls(*(required(answer, score.name, int) for score in fields(cls)))


@dataclass(frozen=True)
class Risk(Labels):
    egress: int
    impact: int
    score: int


@dataclass(frozen=True)
class Received:
    """A session's labels after a statement. One that is not `verified` has raised both to 100."""

    data: int
    untrusted: int
    verified: bool
    problem: str | None  # why it was not verified, or came without its readers

    @classmethod
    def read(cls, answer: Json) -> Self:
        labels = Labels.read(answer)
        return cls(labels.data, labels.untrusted, required(answer, "verified", bool), _optional(answer, "problem", str))


@dataclass(frozen=True)
class Status:
    """Where a request for approval stands."""

    state: State
    note: str | None

    @classmethod
    def read(cls, answer: Json) -> Self:
        return cls(_one_of(answer, "state", State), _optional(answer, "note", str))


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    reason: str
    call_id: str
    record: int
    risk: Risk
    rules: tuple[str, ...]
    approval: str | None
    replayed: bool
    raw: Mapping[str, Any] = field(repr=False, compare=False)  # the whole answer

    @property
    def allowed(self) -> bool:
        """Whether the tool may run now. After a replayed allow it may have run already."""
        return self.verdict == "allow" and not self.replayed

    def __bool__(self) -> bool:
        # Otherwise `if client.check(...)` would let everything through.
        return self.allowed

    @classmethod
    def read(cls, answer: Json, call_id: str) -> Self:
        verdict = _one_of(answer, "verdict", Verdict)
        if required(answer, "call_id", str) != call_id:
            raise Unavailable("Interlock's answer is about another call")
        return cls(
            verdict=verdict,
            reason=required(answer, "reason", str),
            call_id=call_id,
            record=required(answer, "record", int),
            risk=Risk.read(required(answer, "risk", dict)),
            rules=tuple(required(answer, "rules", list)),
            approval=(required if verdict == "ask" else _optional)(answer, "approval", str),
            replayed=bool(_optional(answer, "replayed", bool)),
            raw=answer,
        )


@dataclass(frozen=True)
class Outcome:
    """How a command ended in the sandbox. As a string, it is all that a model needs to know of that."""

    outcome: Ending
    exit_code: int
    stdout: str
    stderr: str
    message: str | None
    truncated: bool
    held: tuple[Mapping[str, Any], ...]  # connections that were not let through
    planted: tuple[Mapping[str, Any], ...]  # files that it wrote and that would run later
    decision: Decision

    @property
    def ok(self) -> bool:
        return self.outcome == "exited" and self.exit_code == 0

    def __str__(self) -> str:
        notes = [] if self.ok else [f"{self.outcome}, exit code {self.exit_code}"]
        if self.message and self.message not in self.stderr:
            notes.append(self.message)
        for hold in self.held:
            state = f"is held as request {hold['approval']}" if "approval" in hold else "was denied"
            notes.append(f"the connection to {hold['destination']} {state}: {hold['reason']}")
        notes += [f"{file['path']} was disarmed: {file['what']}" for file in self.planted if file["disarmed"]]
        parts = [self.stdout, self.stderr and f"[stderr]\n{self.stderr}", *(f"[{note}]" for note in notes)]
        return "\n".join(part.removesuffix("\n") for part in parts if part) or "[no output]"

    @classmethod
    def read(cls, decision: Decision) -> Self:
        answer = dict(decision.raw)
        return cls(
            outcome=_one_of(answer, "outcome", Ending),
            exit_code=required(answer, "exit_code", int),
            stdout=required(answer, "stdout", str),
            stderr=required(answer, "stderr", str),
            message=_optional(answer, "message", str),
            truncated=bool(_optional(answer, "truncated", bool)),
            held=tuple(_optional(answer, "held", list) or ()),
            planted=tuple(_optional(answer, "planted", list) or ()),
            decision=decision,
        )
