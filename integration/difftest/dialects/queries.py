"""Makes random queries over a small table, each of which has one right answer."""

from __future__ import annotations

import random
import re

TABLE = (
    "(VALUES (1, 7, 2.50, 1.5e0, 'abc', DATE '2020-01-31', TIMESTAMP '2020-01-31 10:11:12.500', "
    "true), "
    "(2, -3, -10.25, -2.5e0, 'A_c ', DATE '1999-12-31', TIMESTAMP '1999-12-31 23:59:59.000', "
    "false), "
    "(3, NULL, 0.75, NULL, '', NULL, TIMESTAMP '2024-02-29 00:00:00.001', NULL), "
    "(4, 7, NULL, 1e10, NULL, DATE '2024-02-29', NULL, true), "
    "(5, 120, 999.99, 0.125e0, 'é,12', DATE '2020-01-31', TIMESTAMP '1969-07-20 20:17:40.000', "
    "false)"
    ") AS t(id, i, n, f, s, d, ts, b)"
)

# The forms of each type, between bars. {I} stands for an integer, {N} a decimal, {F} a double,
# {S} a string, {D} a date, {T} a timestamp, {V} an interval, {B} a boolean and {A} an array.
LEAVES = {
    "I": "i | id | i | 2 | -5 | 13 | 1000 | 3000000000",
    "N": "n | n | 1.5 | -0.25 | 100.001 | 3.0",
    "F": "f | f | 2e0 | -1.25e-3",
    "S": "s | s | 'b' | 'Hello, World' | ' 12'",
    "D": "d | DATE '2021-03-31'",
    "T": "ts | TIMESTAMP '2021-03-31 01:02:03.000'",
    "V": "INTERVAL '2' DAY | INTERVAL '90' MINUTE | INTERVAL '1 02:03:04.5' DAY TO SECOND",
    "B": "b | true | i > 0",
}
COMMON = {
    "I": "({I} + {I}) | ({I} - {I}) | (id * {I}) | ({I} % id) | -({I}) | abs({I}) | length({S}) | "
    "CAST({N} AS BIGINT) | TRY_CAST({F} AS INT) | TRY_CAST({S} AS INT) | CAST({B} AS INT) | "
    "year({D}) | "
    "extract(DOW FROM {D}) | extract(HOUR FROM {T}) | position('c' IN {S}) | cardinality({A}) | "
    "TRY_CAST({I} AS TINYINT) | round({I}, -1) | extract(DAY FROM {V}) | array_max({A})",
    "N": "({N} + {N}) | ({N} - {I}) | ({N} * {N}) | ({I} * {N}) | ({N} / id) | ({N} / 0.7) | "
    "({I} / 3.0) | "
    "({N} % 1.1) | round({N}, 1) | round({N}) | floor({N}) | ceil({N}) | abs({N}) | -({N}) | "
    "TRY_CAST({F} AS DECIMAL(12, 3)) | TRY_CAST({N} AS DECIMAL(5, 1)) | "
    "CAST({I} AS DECIMAL(20, 2)) | "
    "coalesce({N}, {I}) | greatest({N}, {N}) | TRY_CAST({N} AS DECIMAL)",
    "F": "({F} + {N}) | ({F} * {I}) | ({F} / id) | ({F} - {F}) | CAST({N} AS DOUBLE) | "
    "round({F}, 1) | "
    "abs({F}) | sqrt(abs({I})) | power({N}, 2) | coalesce({F}, {N}) | ({F} % 2)",
    "S": "({S} || {S}) | upper({S}) | substring({S} FROM -2) | substr({S}, id, 2) | trim({S}) | "
    "trim(BOTH 'a' FROM {S}) | replace({S}, 'b', '_') | reverse({S}) | lpad({S}, 5, '*') | "
    "concat({S}, 'x') | "
    "CAST({I} AS {text}) | CAST({N} AS {text}) | CAST({F} AS {text}) | CAST({D} AS {text}) | "
    "CAST({T} AS {text}) | CAST({B} AS {text}) | CAST({V} AS {text}) | typeof({N})",
    "D": "({D} + INTERVAL '1' MONTH) | ({D} - INTERVAL '45' DAY) | "
    "({D} - INTERVAL '1-1' YEAR TO MONTH) | "
    "CAST({T} AS DATE)",
    "T": "({T} + {V}) | ({T} - INTERVAL '1' YEAR) | CAST({D} AS TIMESTAMP) | "
    "date_trunc('hour', {T}) | "
    "coalesce({T}, {D})",
    "V": "({D} - {D}) | ({T} - {T}) | ({V} + {V}) | ({V} * id) | ({V} / 7) | -({V})",
    "B": "({I} < {N}) | ({N} = {N}) | ({F} >= {I}) | ({S} < {S}) | ({D} <= {T}) | ({V} > {V}) | "
    "(NOT {B}) | "
    "({B} AND {B}) | ({B} OR {B}) | ({I} IN (7, {I})) | ({N} NOT IN (2.5, {I})) | "
    "({S} LIKE '%_c%') | "
    "({I} BETWEEN {I} AND {N}) | ({N} IS NULL) | ({I} IS DISTINCT FROM {N}) | ({A} = {A}) | "
    "CAST({I} AS BOOLEAN)",
}
OWN = {
    "spark": {
        "I": "({I} DIV id) | ({I} & {I}) | ({I} ^ {I}) | {A}[0] | datediff({D}, {D}) | "
        "pmod({I}, 5) | "
        "('12' + {I}) | try_add({I}, {I}) | floor({F}) | bigint({T}) | instr({S}, {I})",
        "N": "extract(SECOND FROM {T}) | bround({N}, 1) | try_divide({N}, {N}) | nvl({N}, 0)",
        "F": "({I} / id) | ('1.5' * {N}) | try_divide({I}, {I})",
        "S": "({S} || {N}) | concat({F}, {D}) | string({A}) | string(struct({N}, {S})) | "
        "split({S}, ',')[0] | "
        "left({S}, id) | date_format({T}, 'y-M') | concat_ws('-', {I}, {S}) | upper({F})",
        "D": "({D} + int(id)) | add_months({D}, id) | last_day({T})",
        "T": "({D} + INTERVAL 5 HOUR) | timestampadd(DAY, id, {D})",
        "B": "({I} <=> {I}) | ({S} RLIKE '\\\\d') | ({I} > '5') | ({D} > '2020-06-01') | "
        "({S} ILIKE 'a%')",
        "A": "array({I}, {I}) | transform({A}, x -> x + id) | ({A} || array(1)) | sort_array({A})",
    },
    "trino": {
        "I": "({I} / id) | {A}[1] | date_diff('day', {D}, {D}) | extract(SECOND FROM {T}) | "
        "mod({I}, 5) | "
        "try({I} / ({I} - 7)) | CAST(CAST({I} AS JSON) AS BIGINT)",
        "N": "truncate({N}) | try({N} / {N}) | sign({N})",
        "F": "({I} / {F}) | floor({F})",
        "S": "json_format(CAST({S} AS JSON)) | split({S}, ',')[1] | CAST({S} AS VARCHAR(2)) | "
        "to_iso8601({D})",
        "D": "date_add('day', id, {D}) | date_trunc('month', {D}) | date({T})",
        "T": "CAST({T} AS TIMESTAMP(0)) | date_add('minute', id, {T})",
        "B": "regexp_like({S}, '\\d') | contains({A}, {I}) | (ROW({I}, {S}) = ROW({I}, {S}))",
        "A": "ARRAY[{I}, {I}] | transform({A}, x -> x + id) | ({A} || {I}) | array_sort({A})",
    },
}
OF_ANY_TYPE = (
    "CASE WHEN {B} THEN {X} ELSE {X} END | coalesce({X}, {X}) | nullif({X}, {X}) | "
    "if({B}, {X}, NULL)"
)
AGGREGATES = (
    "sum({I}) | sum({N}) | avg({N}) | avg({I}) | min({S}) | max({N}) | max({D}) | min({T}) | "
    "count({F}) | "
    "max({B}) | sum({N}) / 3 | count(*)"
)
SHAPES = [
    "SELECT id, {X}, {X}, {X}, {X}, {X}, {X} FROM {t}",
    "SELECT id, {X}, {X}, {X}, {X} FROM {t} WHERE {B}",
    "SELECT {X} AS x, {X}, id FROM {t} ORDER BY x{order}, id",
    # Trino 434 wrongly drops the DISTINCT of a constant, so this is none.
    "SELECT {X}, {G}, {G}, {G}, count(DISTINCT {N} + id % 2) FROM {t} GROUP BY 1",
    "SELECT b, i, {G}, {G} FROM {t} GROUP BY ROLLUP (b, i) HAVING count(*) > 0",
    "SELECT id, {W}, {W}, rank() OVER (ORDER BY {X}{order}) FROM {t}",
    "SELECT x * 2, x / 7, y FROM (SELECT {N} AS x, {X} AS y FROM {t}) u",
    "SELECT {N}, {S}, {I} FROM {t} {set} SELECT {I}, {S}, {I} FROM {t}",
    "SELECT * FROM (SELECT id, {I} AS k FROM {t}) l {join} (SELECT {N} AS m, {X} AS y FROM {t}) "
    "r ON k <= m",
    "SELECT id, {X} FROM {t} WHERE {I} IN (SELECT {I} FROM {t}) OR {N} > (SELECT avg({N}) FROM "
    "{t})",
]
WORDS = {
    "order": " | DESC| ASC NULLS FIRST| DESC NULLS LAST",
    "set": "UNION|UNION ALL|EXCEPT|INTERSECT",
    "join": "JOIN|LEFT JOIN|FULL JOIN",
}


class Generator:
    def __init__(self, dialect: str, seed: int) -> None:
        self.dialect, self.random = dialect, random.Random(seed)

    def pick(self, *lists: str) -> str:
        return self.random.choice([form for forms in lists if forms for form in forms.split(" | ")])

    def query(self) -> str:
        return self.fill(self.random.choice(SHAPES), 3)

    def fill(self, form: str, depth: int) -> str:
        return re.sub(r"\{(\w+)\}", lambda hole: self.part(hole[1], depth), form)

    def part(self, kind: str, depth: int) -> str:
        own = OWN[self.dialect]
        match kind:
            case "t":
                return TABLE
            case "text":
                return "STRING" if self.dialect == "spark" else "VARCHAR"
            case "order" | "set" | "join":
                return self.random.choice(WORDS[kind].split("|"))
            case "X":
                return self.part(self.random.choice("IINNNFSSDTVB"), depth)
            case "G":
                return self.fill(self.pick(AGGREGATES), depth - 1)
            case "W":
                call = self.fill(self.pick(AGGREGATES).removesuffix(" / 3"), depth - 1)
                return call + " OVER (PARTITION BY b ORDER BY id ROWS 1 PRECEDING)"
            case "A" if depth <= 0:
                return self.fill(own["A"].split(" | ")[0], 0)
        if kind != "A" and (depth <= 0 or self.random.random() < 0.15):
            return self.pick(LEAVES[kind])
        if kind != "A" and self.random.random() < 0.12:
            return self.fill(self.pick(OF_ANY_TYPE).replace("{X}", "{" + kind + "}"), depth - 1)
        return self.fill(self.pick(COMMON.get(kind, ""), own.get(kind, "")), depth - 1)
