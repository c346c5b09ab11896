"""CometBFT's event query language, without dates."""

import operator
import re

_TOKEN = re.compile(r"\s*(?:([A-Za-z_][\w.\-]*)|(\d+(?:\.\d+)?)|('[^']*')|(<=|>=|[<>=]))")
_NUMBER = re.compile(r"\d+(\.\d+)?")
_COMPARISONS = {
    "=": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def _tokens(text):
    position, text = 0, text.rstrip()
    while position < len(text):
        match = _TOKEN.match(text, position)
        if not match:
            position += len(text[position:]) - len(text[position:].lstrip())
            bad = text[position]
            raise ValueError(f"offset {position}: invalid input {bad} at offset {position + 1}")
        yield match.group().strip()
        position = match.end()


def parse(text):
    """The (tag, operator, operand) conditions of a query. Raises ValueError."""
    clauses = [[]]
    for token in _tokens(text):
        if token == "AND":
            clauses.append([])
        else:
            clauses[-1].append(token)
    return [_condition(clause) for clause in clauses]


def _condition(clause):
    match clause:
        case [tag, "EXISTS"]:
            return tag, "EXISTS", None
        case [tag, "=" | "CONTAINS" as verb, operand] if operand.startswith("'"):
            return tag, verb, operand[1:-1]
        case [tag, verb, operand] if verb in _COMPARISONS and _NUMBER.fullmatch(operand):
            return tag, verb, float(operand)
    raise ValueError(f"offset 0: got {' '.join(clause) or 'EOF'}, wanted a condition")


def _holds(verb, operand, value):
    if verb == "EXISTS":
        return True
    if isinstance(operand, str):
        return operand in value if verb == "CONTAINS" else operand == value
    number = _NUMBER.match(value)
    return bool(number) and _COMPARISONS[verb](float(number.group()), operand)


def matches(conditions, flattened):
    return all(
        any(_holds(verb, operand, value) for value in flattened.get(tag, ()))
        for tag, verb, operand in conditions
    )
