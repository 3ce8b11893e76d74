"""Runs a function between its check and its report."""

import contextlib
import functools
import inspect
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from typing import Any, TypeVar

from ._session import Session, ToolRun, running_tool
from ._steps import arun, run
from ._values import snapshot
from .errors import BadRequest

T = TypeVar("T")
Summary = Callable[[Any], tuple[object, bool]]  # what to report of a result, and whether it is an error


def _whole(result: object) -> tuple[object, bool]:
    return result, False


@contextlib.contextmanager
def _running(tool_run: ToolRun) -> Iterator[None]:
    token = running_tool.set(tool_run)
    try:
        yield
    finally:
        running_tool.reset(token)


def _text_of(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


def call(session: Session, tool: str, args: Mapping[str, Any], action: Callable[[], T], summary: Summary = _whole) -> T:
    call_id = run(session.authorize(tool, args)).call_id
    tool_run = ToolRun(session)
    try:
        with _running(tool_run):
            result = action()
    except Exception as error:
        failure = error
    else:
        run(session.report(call_id, *summary(result), tool_run))
        return result
    # Outside the handler, so that a `Withheld` does not carry the tool's error as its context.
    run(session.report(call_id, _text_of(failure), True, tool_run))
    raise failure


async def acall(
    session: Session, tool: str, args: Mapping[str, Any], action: Callable[[], Awaitable[T]], summary: Summary = _whole
) -> T:
    call_id = (await arun(session.authorize(tool, args))).call_id
    tool_run = ToolRun(session)
    try:
        with _running(tool_run):
            result = await action()
    except Exception as error:
        failure = error
    else:
        await arun(session.report(call_id, *summary(result), tool_run))
        return result
    await arun(session.report(call_id, _text_of(failure), True, tool_run))
    raise failure


def _by_name(signature: inspect.Signature, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Rules name arguments, so those in `**kwargs` stand beside the others."""
    named: dict[str, Any] = {}
    for name, value in arguments.items():
        members = value if signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD else {name: value}
        if twice := named.keys() & members.keys():
            raise BadRequest(f"two arguments are named `{twice.pop()}`")
        named |= members
    return named


def guard(
    session: Session,
    function: Callable[..., Any],
    tool: str | None,
    ignore: Collection[str],
    judge: Callable[..., Mapping[str, Any]] | None,
) -> Callable[..., Any]:
    name = tool or function.__name__
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(f"{name} is a generator, whose output cannot be reported before it is used; return a list")
    signature = inspect.signature(function)
    ignored = {ignore} if isinstance(ignore, str) else set(ignore)
    if unknown := ignored - signature.parameters.keys():
        raise TypeError(f"`ignore` names {', '.join(sorted(unknown))}, but {name} has no such parameter")
    ignored |= {"self", "cls"} & set(list(signature.parameters)[:1])

    def prepare(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Mapping[str, Any], Callable[[], Any]]:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        copies = snapshot({key: value for key, value in bound.arguments.items() if key not in ignored})
        bound.arguments.update(copies)
        judged = judge(*bound.args, **bound.kwargs) if judge else _by_name(signature, copies)
        return judged, lambda: function(*bound.args, **bound.kwargs)

    @functools.wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        return call(session, name, *prepare(args, kwargs))

    @functools.wraps(function)
    async def guarded_async(*args: Any, **kwargs: Any) -> Any:
        return await acall(session, name, *prepare(args, kwargs))

    return guarded_async if inspect.iscoroutinefunction(function) else guarded
