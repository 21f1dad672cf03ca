"""Runs functions in Python for pgsparkd, which starts this program and feeds it batches.

A message is a frame: a 4-byte length, and that many bytes. A request is a frame
of JSON, and for a function of Arrow arrays a second one that holds the batch.
A reply is likewise. In JSON each value travels as its SQL text.
"""

from __future__ import annotations

import ast
import functools
import itertools
import json
import keyword
import linecache
import os
import signal
import struct
import traceback
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from typing import Any, BinaryIO

Shape = dict[str, Any]
Convert = Callable[[Any], Any]

ROWS_IN_A_REPLY = 2048

READERS: dict[str, Convert] = {
    "bool": lambda text: text == "t",
    "int": int,
    "float": float,
    "numeric": Decimal,
    "bytea": lambda text: bytes.fromhex(text[2:]),
    "text": str,
}


def nullable(convert: Convert) -> Convert:
    return lambda value: None if value is None else convert(value)


def reader(shape: Shape) -> Convert:
    """Returns what makes a Python value of an argument."""
    parts = [reader(part) for part in shape["parts"]]

    def read_array(items: list[Any]) -> list[Any]:
        nests = not shape["parts"][0]["parts"]
        return [read_array(i) if nests and isinstance(i, list) else parts[0](i) for i in items]

    def read_map(entries: list[list[Any]]) -> dict[Any, Any]:
        return {parts[0](key): parts[1](value) for key, value in entries}

    def read_row(fields: list[Any]) -> dict[str, Any]:
        return {p["name"]: read(f) for p, read, f in zip(shape["parts"], parts, fields)}

    nested: dict[str, Convert] = {"array": read_array, "map": read_map, "row": read_row}
    return nullable({**READERS, **nested}[shape["kind"]])


def write_text(value: object) -> str:
    if isinstance(value, (list, dict, bytes)):
        raise TypeError(f"the result's type cannot hold a {type(value).__name__}")
    text = str(value)
    text.encode()  # refuses half of a surrogate pair
    return text


def writer(shape: Shape) -> Convert:
    """Returns what makes a result of a Python value."""
    parts = [writer(part) for part in shape["parts"]]

    def write_array(items: Iterable[Any]) -> list[Any]:
        if isinstance(items, (str, bytes, Mapping)):
            raise TypeError(f"an array needs a list, not a {type(items).__name__}")
        nests = not shape["parts"][0]["parts"]
        return [write_array(i) if nests and isinstance(i, list) else parts[0](i) for i in items]

    def write_map(entries: Mapping[Any, Any]) -> list[Any]:
        if None in entries:
            raise ValueError("a map's key cannot be None")
        return [[parts[0](key), parts[1](value)] for key, value in entries.items()]

    def write_row(row: Any) -> list[Any]:
        if isinstance(row, Mapping):
            row = [row[part["name"]] for part in shape["parts"]]
        if isinstance(row, str) or len(row) != len(parts):
            raise ValueError(f"the result needs {len(parts)} fields")
        return [write(field) for write, field in zip(parts, row)]

    writers: dict[str, Convert] = {
        "array": write_array,
        "map": write_map,
        "row": write_row,
        "bool": lambda value: "t" if value else "f",
        "bytea": lambda value: "\\x" + memoryview(value).hex(),
    }
    return nullable(writers.get(shape["kind"], write_text))


@functools.lru_cache(maxsize=256)
def define(name: str, body: str, params: tuple[str, ...]) -> Callable[..., Any]:
    """Compiles a body without running any of it. Its lines keep their numbers and their text."""
    file = f"function {name}"
    try:
        statements = ast.parse(body, file).body
    except IndentationError:
        statements = ast.increment_lineno(ast.parse("if True:\n" + body, file), -1).body
    named = "".join(
        f"; {param} = args[{i}]"
        for i, param in enumerate(params)
        if param.isidentifier() and not keyword.iskeyword(param) and param != "args"
    )
    if "args" in params:
        named += f"; args = args[{params.index('args')}]"
    module = ast.parse("def body(*args): pass" + named)
    function = module.body[0]
    assert isinstance(function, ast.FunctionDef)
    function.body += statements
    scope: dict[str, Any] = {"SD": {}}
    exec(compile(module, file, "exec"), scope)
    defined: Callable[..., Any] = scope["body"]
    return defined


def failure(error: Exception, function: Shape) -> dict[str, str]:
    file = f"function {function['name']}"
    linecache.cache[file] = (0, None, function["body"].splitlines(keepends=True), file)
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    lines = traceback.format_exception(type(error), error, frames)
    return {"message": f"{type(error).__name__}: {error}", "traceback": "".join(lines).rstrip()}


class Worker:
    def __init__(self, requests: BinaryIO, replies: BinaryIO) -> None:
        self.requests = requests
        self.replies = replies

    def receive(self) -> bytes:
        header = self.requests.read(4)
        if not header:
            os._exit(0)  # the server has gone, and no thread of a function may keep us
        return self.requests.read(struct.unpack(">I", header)[0])

    def send(self, reply: dict[str, Any], *more: bytes) -> None:
        for frame in (json.dumps(reply).encode(), *more):
            self.replies.write(struct.pack(">I", len(frame)))
            self.replies.write(frame)
        self.replies.flush()

    def serve(self) -> None:
        while True:
            request = json.loads(self.receive())
            batch = self.receive() if request["action"] == "arrow" else b""
            function = request["function"]
            try:
                names = tuple(param["name"] for param in function["params"])
                body = define(function["name"], function["body"], names)
                if request["action"] == "arrow":
                    self.run_arrow(body, batch)
                elif request["action"] == "check":
                    self.send({})
                else:
                    self.run_rows(body, request)
            except Exception as error:
                self.send({"failure": failure(error, function)})

    def run_rows(self, body: Callable[..., Any], request: dict[str, Any]) -> None:
        function = request["function"]
        readers, write = [reader(p) for p in function["params"]], writer(function["result"])
        calls = ([read(arg) for read, arg in zip(readers, row)] for row in request["rows"])
        if request["action"] == "set":
            returned = body(*next(calls))
            results = map(write, () if returned is None else returned)
            while part := list(itertools.islice(results, ROWS_IN_A_REPLY)):
                self.send({"values": part, "more": True})
            self.send({})
            return
        values: list[Any] = []
        failures = {}
        for row, args in enumerate(calls):
            try:
                values.append(write(body(*args)))
            except Exception as error:
                values.append(None)
                failures[row] = failure(error, function)
        self.send({"values": values, "failures": failures})

    def run_arrow(self, body: Callable[..., Any], data: bytes) -> None:
        import pyarrow as pa

        # The last column is of NULLs: it tells the result's type, and the number of rows.
        *args, blank = pa.ipc.open_stream(data).read_next_batch().columns
        result = body(*args)
        if isinstance(result, pa.ChunkedArray):
            result = result.combine_chunks()
        if not isinstance(result, pa.Array):
            result = pa.array(result, None if pa.types.is_primitive(blank.type) else blank.type)
        if len(result) != len(blank):
            raise ValueError(f"the result has {len(result)} rows, and the batch {len(blank)}")
        batch = pa.record_batch([result.cast(blank.type)], names=["result"])
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema) as stream:
            stream.write_batch(batch)
        self.send({"arrow": True}, sink.getvalue().to_pybytes())


def main() -> None:
    # Functions may print and read as they like: the server's pipes move out of their way.
    worker = Worker(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server decides when we end
    worker.serve()


if __name__ == "__main__":
    main()
