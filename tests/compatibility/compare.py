"""What a later version has lost. Each function yields one line for each loss."""

_ANY_VALUE = ("coverage.strategy", "coverage.skipped")
# Cursors are opaque, and messages are for people.
_ANY_TEXT = (".cursor", ".next", ".detail", ".message", ".notice")
_CEILINGS = ("maximum", "maxLength", "maxItems")
_FLOORS = ("minimum", "minLength", "minItems")
_POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def refuse(losses):
    losses = list(losses)
    assert not losses, "\n".join(["The release differs:", *losses])


def lost(old, new, at=""):
    """Compare two values, of which the new one may have more fields."""
    if at.endswith(_ANY_VALUE) or (at.endswith(".count") and old is None):
        return
    if at.endswith(_ANY_TEXT) and isinstance(old, str) and isinstance(new, str):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key in new:
                yield from lost(value, new[key], f"{at}.{key}")
            elif not f"{at}.{key}".endswith("coverage.skipped"):
                yield f"{at}.{key} is gone"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for number, pair in enumerate(zip(old, new, strict=True)):
            yield from lost(*pair, f"{at}[{number}]")
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield f"{at} was {old!r:.300}, and is {new!r:.300}"


def lost_inputs(old, new):
    """Compare two tables of flags or parameters: whatever was accepted must still be."""
    for name, was in old.items():
        if name not in new:
            yield f"{name} is gone"
            continue
        for key, value in was.items():
            now = new[name].get(key)
            if key in ("type", "enum"):
                holds = now is None or set(value) <= set(now)
            elif key in _CEILINGS:
                holds = now is None or now >= value
            elif key in _FLOORS:
                holds = now is None or now <= value
            else:
                holds = now == value or (key == "required" and not now)
            if not holds:
                yield f"{name}: {key} was {value!r}, and is {now!r}"
    for name in new.keys() - old.keys():
        if new[name].get("required") and name.rpartition(" ")[0] in old:
            yield f"{name} is new and required"


def outline(schema, document, at):
    """Flatten a JSON Schema into such a table, so that how it is spelt makes no difference."""
    table = {}

    def visit(node, at, followed):
        row = table.setdefault(at, {"required": False, "default": None})
        if not isinstance(node, dict):
            return
        if (reference := node.get("$ref")) and reference not in followed:
            target = document
            for part in reference.split("/")[1:]:
                target = target[part]
            visit(target, at, {*followed, reference})
        for branch in (*node.get("anyOf", ()), *node.get("oneOf", ()), *node.get("allOf", ())):
            visit(branch, at, followed)
        _note_constraints(node, row)
        if "items" in node:
            visit(node["items"], f"{at} []", followed)
        for name, inner in node.get("properties", {}).items():
            visit(inner, f"{at} {name}", followed)
            table[f"{at} {name}"]["required"] = name in node.get("required", ())

    visit(schema, at, set())
    return table


def _note_constraints(node, row):
    row |= {key: node[key] for key in (*_CEILINGS, *_FLOORS) if key in node}
    if node.get("default") not in (None, []):
        row["default"] = node["default"]
    for key in ("type", "enum"):
        values = node.get(key, [])
        # Null is only one way to say that something may be left out.
        if values := set(values if isinstance(values, list) else [values]) - {"null", None}:
            row[key] = row.get(key, set()) | values


def lost_parameters(old, new, at):
    """Compare two signatures: every call that worked must still mean the same."""
    by_name = {each["name"]: each for each in new}
    for position, was in enumerate(old):
        if was["kind"].startswith("VAR_"):
            holds = any(each["kind"] == was["kind"] for each in new)
        else:
            now = by_name.get(was["name"])
            holds = (
                now
                and now["kind"] in (was["kind"], "POSITIONAL_OR_KEYWORD")
                and (was["kind"] not in _POSITIONAL or new.index(now) == position)
                and (was["default"] == now["default"] or was["default"] == "required")
            )
        if not holds:
            yield f"{at} no longer takes {was}"
    for name in by_name.keys() - {each["name"] for each in old}:
        if by_name[name]["default"] == "required" and not by_name[name]["kind"].startswith("VAR_"):
            yield f"{at} now requires {name}"
