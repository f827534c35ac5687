"""Classes as records: in a list, inside an envelope, keyed by id, or nested in each other."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import plural, quote, quote_list
from metatd.data.taxonomy import MAX_DEPTH
from metatd.io.cells import as_id, is_list
from metatd.io.tables.json_lines import read_json, read_objects
from metatd.io.taxonomies.draft import Draft, TaxonomyOptions, check_size
from metatd.io.taxonomies.grid import grid_of_columns, is_code, mostly, role_of
from metatd.io.taxonomies.jskos import is_jskos, read_jskos
from metatd.io.taxonomies.layouts import read_grid
from metatd.io.taxonomies.objects import from_items, from_mapping
from metatd.io.taxonomies.source import Format, Source

Record = Mapping[Any, Any]

_MOST_KEYS = 1000
_YAML = ("yaml", "yml")


def _plain_keys(record: Record) -> set[Any]:
    return {key for key, value in record.items() if isinstance(value, str | int | float)}


def _are_records(value: Any) -> bool:
    """Whether it lists dicts with a field in common, unlike the branches of a tree of dicts."""
    if not (isinstance(value, list) and value and all(isinstance(x, Mapping) for x in value)):
        return False
    return any(map(is_jskos, value)) or bool(set.intersection(*map(_plain_keys, value[:100])))


def _keyed_records(mapping: Record) -> list[Record]:
    """From `{"01": {"name": "Crops"}}`. Empty if the inner keys are classes too."""
    values = list(mapping.values())
    if not values or not all(isinstance(value, Mapping) for value in values):
        return []
    if all(map(is_jskos, values)):
        return [{"uri": key, **value} for key, value in mapping.items()]
    shared = set.intersection(*map(_plain_keys, values))
    roles = {role_of(str(key)) for key in shared}
    if not roles & {"name", "description", "parent", "id"}:
        return []
    return values if "id" in roles else [{"id": key, **value} for key, value in mapping.items()]


def _holds_columns(mapping: Record) -> bool:
    """As in `{"id": [1, 2], "parent": [None, 1]}`."""
    keys = {str(key).lower() for key in mapping}
    if not (keys & {"id", "code"} and keys & {"parent", "name", "title", "label"}):
        return False
    sizes = {len(value) if isinstance(value, list) else 0 for value in mapping.values()}
    return len(sizes) == 1 and 0 not in sizes


def _lists_in(envelope: Record, depth: int = 0) -> Iterator[tuple[str, list[Record]]]:
    for key, value in envelope.items():
        if _are_records(value):
            yield str(key), value
        elif isinstance(value, Mapping) and depth < 4:
            if len(value) > 1 and (keyed := _keyed_records(value)):
                yield str(key), keyed
            else:
                yield from _lists_in(value, depth + 1)


def _fields(record: Record) -> dict[str, Any]:
    """With the values of an inner dict, such as names by language, as columns of their own."""
    fields: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, Mapping):
            fields |= {f"{key}.{k}": v for k, v in value.items() if not isinstance(v, Mapping)}
        elif not (isinstance(value, list) and any(isinstance(x, Mapping) for x in value)):
            fields[str(key)] = value
    return fields


def _unnest(tops: list[Record]) -> tuple[list[Record], list[int], set[Any]]:
    """Every record, the place of each one's parent, and the lists that were not followed."""
    records, above, passed = list(tops), [-1] * len(tops), set[Any]()
    level = range(len(records))
    for _ in range(MAX_DEPTH + 1):
        uses = Counter(
            key
            for place in level
            for key, value in records[place].items()
            if key not in passed and _are_records(value)
            if _plain_keys(value[0]) & _plain_keys(records[place])
        )
        if not uses:
            break
        key = uses.most_common(1)[0][0]
        passed |= uses.keys() - {key}
        for place in level:
            if _are_records(children := records[place].get(key, [])):
                records += children
                above += [place] * len(children)
        check_size(len(records))
        level = range(level.stop, len(records))
    return records, above, passed


def from_records(origin: str, tops: list[Any], hints: TaxonomyOptions) -> Draft:
    if any(map(is_jskos, tops)):
        return read_jskos(origin, tops, hints)
    records, above, passed = _unnest(tops)
    rows = list(map(_fields, records))
    keys = list(dict.fromkeys(key for row in rows for key in row))
    if not 0 < len(keys) <= _MOST_KEYS:
        raise InputError(
            f"The records of {origin} have {plural(len(keys), 'field')}. Give each class a record "
            "with the same few fields, such as id, parent and name."
        )
    grid = grid_of_columns(origin, keys, ([row.get(key) for row in rows] for key in keys))
    if len(records) > len(tops):
        grid.above = [above[row - 1] for row in grid.rows]
        if len(grid.rows) < len(records):
            raise InputError(f"{origin} has a nested record with neither an id nor a name.")
    else:
        passed |= {key for top in tops for key, value in top.items() if _are_records(value)}
    draft = read_grid(grid, hints)
    if passed:
        draft.warnings.append(
            f"the records listed under {quote_list(sorted(map(str, passed)))} were not taken as "
            "children"
        )
    return draft


def from_dict(origin: str, mapping: Record, hints: TaxonomyOptions) -> Draft:
    keyed = _keyed_records(mapping)
    # A sole record may only describe a list that lies deeper in it.
    envelope = len(keyed) == 1 and not any(map(_are_records, keyed[0].values()))
    if keyed and not (envelope and any(_lists_in(mapping))):
        return from_records(origin, keyed, hints)
    if _holds_columns(mapping):
        return read_grid(grid_of_columns(origin, list(mapping), mapping.values()), hints)
    if not (lists := sorted(_lists_in(mapping), key=lambda found: -len(found[1]))):
        return from_mapping(mapping, hints.layout)
    (key, records), *others = lists
    own = _plain_keys(mapping)
    if own and _plain_keys(records[0]) <= own and key in mapping and not is_jskos(records[0]):
        return from_records(origin, [mapping], hints)  # It is the top class, and no envelope.
    fields = _plain_keys(records[0])
    alike = [found for found in others if _plain_keys(found[1][0]) == fields]
    others = [found for found in others if _plain_keys(found[1][0]) != fields]
    records = [*records, *(record for _, more in alike for record in more)]
    draft = from_records(origin, records, hints)
    draft.how += f", in the records under {quote_list([key, *(name for name, _ in alike)])}"
    if alike and draft.layout == "flat":
        draft.warnings.append(
            "the keys that those lists stand under did not become classes. If they are parents, "
            "give each record a parent field"
        )
    if unused := [name for name, more in others if 10 * len(more) > len(records)]:
        draft.warnings.append(
            f"only the records under {quote(key)} were read, and not those under "
            f"{quote_list(unused)}. "
            "If those are classes too, save them as a file for a second --taxonomy"
        )
    return draft


def from_list(origin: str, items: list[Any], hints: TaxonomyOptions) -> Draft:
    if any(map(is_jskos, items)) or (items and all(isinstance(item, Mapping) for item in items)):
        return from_records(origin, items, hints)
    return from_items(origin, items, hints)


def _names_codes(mapping: Record) -> bool:
    """Whether a dict gives each code's name. Parents would be shared, or be codes themselves."""
    if not all(isinstance(value, str) for value in mapping.values()):
        return False
    names = set(map(as_id, mapping.values()))
    coded = mostly(sum(map(is_code, mapping)), len(mapping))
    distinct = mostly(len(names), len(mapping)) or 2 * len(names) > len(mapping) > 20
    return coded and distinct and len(mapping) > 4 * sum(map(is_code, names))


def _read(source: Source) -> Draft:
    origin, hints = source.origin, source.hints
    if source.suffix in _YAML:  # As lines of text, it would give a wrong tree.
        raise InputError(f"{origin} is YAML, which metatd does not read. Convert it to JSON.")
    if source.suffix != "json" and not "".join(source.head[:1]).lstrip().startswith("["):
        return from_list(origin, [x for _, x in read_objects(origin, source.lines)], hints)
    value = read_json(origin, source.lines)
    if isinstance(value, dict) and hints.layout != "parents" and _names_codes(value):
        return read_grid(grid_of_columns(origin, ["code", "name"], [value, value.values()]), hints)
    if isinstance(value, dict):
        return from_dict(origin, value, hints)
    if not is_list(value):
        raise InputError(f"{origin} holds one JSON value, and no classes.")
    return from_list(origin, value, hints)


JSON = Format(lambda source: source.suffix in ("json", "jsonl", "ndjson", "jskos", *_YAML), _read)
