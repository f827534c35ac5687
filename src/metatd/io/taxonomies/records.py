"""Taxonomies in JSON and in Python's dicts, lists and graphs.

A *record* is a dict that describes one class. Records may be in a list, keyed by id, nested in
each other, or deep inside an *envelope*: a dict that describes the list as a whole.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import plural, quote, quote_list
from metatd.data.taxonomy import MAX_DEPTH
from metatd.io.cells import as_id, as_labels, as_text, is_list
from metatd.io.tables.json_lines import read_json, read_objects
from metatd.io.tables.opening import JSON_LINES_SUFFIXES, is_json
from metatd.io.taxonomies.builder import TaxonomyBuilder, TaxonomyOptions, check_size, from_prefixes
from metatd.io.taxonomies.choices import Choice, UnclearTaxonomyError
from metatd.io.taxonomies.codes import is_code, mostly
from metatd.io.taxonomies.formats import TaxonomyFile, TaxonomyFormat
from metatd.io.taxonomies.headings import DETAIL_ROLES, role_of
from metatd.io.taxonomies.jskos import is_jskos, read_jskos
from metatd.io.taxonomies.recognition import read_table
from metatd.io.taxonomies.table import table_from_columns, table_from_rows

Record = Mapping[Any, Any]

_FEW_LINKS = 5  # Fewer classes may well have a parent each.
_NAMED_LAYOUTS = ("flat", "prefix", "paths")  # With these, a dict's single values are names.
_MAX_FIELDS = 1000
_MAX_ENVELOPE_DEPTH = 4
_YAML_SUFFIXES = ("yaml", "yml")


def _is_json_file(file: TaxonomyFile) -> bool:
    if file.suffix in ("jskos", *_YAML_SUFFIXES):
        return True
    return is_json(file.path, first_line=next((line for line in file.lines if line.strip()), ""))


def _read_json_file(file: TaxonomyFile) -> TaxonomyBuilder:
    origin = file.origin
    options = file.options
    if file.suffix in _YAML_SUFFIXES:  # As lines of text, it would give a wrong tree.
        raise InputError(f"{origin} is YAML, which metatd does not read. Convert it to JSON.")
    is_array = bool(file.head) and file.head[0].lstrip().startswith("[")
    if file.suffix in (*JSON_LINES_SUFFIXES, "jskos") and not is_array:
        records = [record for _, record in read_objects(origin, file.lines)]
        return from_list(origin, records, options)

    value = read_json(origin, file.lines)
    if isinstance(value, dict):
        if options.layout != "parents" and _maps_codes_to_names(value):
            table = table_from_columns(origin, ["code", "name"], [value.keys(), value.values()])
            return read_table(table, options)
        return from_dict(origin, value, options)
    if not is_list(value):
        raise InputError(f"{origin} holds one JSON value, and no classes.")
    return from_list(origin, value, options)


JSON = TaxonomyFormat(_is_json_file, _read_json_file)


def from_graph(graph: Any) -> TaxonomyBuilder:
    builder = TaxonomyBuilder("a graph whose edges lead from parent to child")
    for node, attributes in graph.nodes(data=True):
        builder.add(as_id(node), name=as_id(attributes.get("name") or attributes.get("label")))
    for parent, child in graph.edges():
        builder.add(as_id(child), as_id(parent))
    return builder


def from_list(origin: str, items: list[Any], options: TaxonomyOptions) -> TaxonomyBuilder:
    """The items are records, codes, paths or rows."""
    if any(map(is_jskos, items)) or (items and all(isinstance(item, Mapping) for item in items)):
        return _from_records(origin, items, options)
    if options.layout == "prefix":
        return from_prefixes({code for item in items for code in as_labels(item, "")})
    rows = [list(map(as_text, item if is_list(item) else [item])) for item in items]
    width = max(map(len, rows), default=0)
    header = [str(column_number) for column_number in range(1, width + 1)]
    table = table_from_rows(origin, enumerate([header, *rows]), options, has_header=True)
    return read_table(table, options)


def from_dict(origin: str, mapping: Record, options: TaxonomyOptions) -> TaxonomyBuilder:
    """It holds records by id, columns, lists of records, or the links between classes."""
    if keyed := _keyed_records(mapping):
        # A sole record may only describe a list that lies deeper in it.
        may_be_envelope = len(keyed) == 1 and not any(map(_are_records, keyed[0].values()))
        if not (may_be_envelope and any(_record_lists(mapping))):
            return _from_records(origin, keyed, options)
    if _holds_columns(mapping):
        return read_table(table_from_columns(origin, list(mapping), mapping.values()), options)
    if record_lists := list(_record_lists(mapping)):
        return _from_envelope(origin, mapping, record_lists, options)

    # Single values are parents. Lists and dicts are children, unless the layout says otherwise.
    values = [value for value in mapping.values() if value is not None]
    are_collections = all(is_list(value) or isinstance(value, Mapping) for value in values)
    if are_collections and options.layout != "parents":
        return _from_dict_of_children(mapping)
    if _may_hold_names(mapping) or (options.layout in _NAMED_LAYOUTS and not are_collections):
        return _from_dict_of_names(origin, mapping, options)
    return _from_dict_of_parents(mapping)


def _may_hold_names(mapping: Record) -> bool:
    """Parents are shared, or are keys themselves. Names are neither, but for a few like `Other`."""
    if any(is_list(value) or isinstance(value, Mapping) for value in mapping.values()):
        return False
    values = list(filter(None, map(as_id, mapping.values())))
    keys = set(map(as_id, mapping))
    # A class may be named like its id, and is never its own parent.
    links = sum(
        as_id(value) in keys and as_id(value) != as_id(key) for key, value in mapping.items()
    )
    if len(values) < _FEW_LINKS or 10 * links > len(values):
        return False
    distinct = set(values)
    keys_are_codes = mostly(sum(map(is_code, keys)), len(keys))
    if keys_are_codes and 4 * sum(map(is_code, distinct)) < len(distinct):
        return 2 * len(distinct) > len(values) > 20 or mostly(len(distinct), len(values))
    return mostly(len(distinct), len(values))


def _from_dict_of_names(origin: str, mapping: Record, options: TaxonomyOptions) -> TaxonomyBuilder:
    """Stops, unless a layout says whether the values are names or parents."""
    if options.layout == "parents":
        return _from_dict_of_parents(mapping)
    columns = [mapping.keys(), mapping.values()]
    if options.layout:
        return read_table(table_from_columns(origin, ["id", "name"], columns), options)
    try:
        named = read_table(table_from_columns(origin, ["id", "name"], columns), options)
        choices = [Choice.of_builder(named, TaxonomyOptions(layout=named.layout))]
    except UnclearTaxonomyError as error:
        choices = error.choices[:2]
    doubt = (
        "hardly any value of the dict is shared or is a key, so they seem to be names and not "
        'parents. Pass names as columns: {"id": ids, "name": names}, with any parents as "parent"'
    )
    linked = _from_dict_of_parents(mapping)
    choices.append(Choice.of_builder(linked, TaxonomyOptions(layout="parents"), [doubt]))
    raise UnclearTaxonomyError(origin, choices)


def _from_dict_of_parents(mapping: Record) -> TaxonomyBuilder:
    builder = TaxonomyBuilder("a dict from each class to its parents")
    for child, parents in mapping.items():
        if isinstance(parents, Mapping):
            raise InputError(
                f"The taxonomy's dict has another dict under {quote(child)}, and plain values "
                "elsewhere. Give each class a record of its own, with its parent's id."
            )
        builder.add(as_id(child)).parents += as_labels(parents, "")
    return builder


def _from_dict_of_children(mapping: Record) -> TaxonomyBuilder:
    builder = TaxonomyBuilder("a dict from each class to its children")
    queue: list[tuple[str, Any]] = [("", mapping)]
    seen = set()  # A dict may contain itself.
    for parent, children in queue:
        visit = parent, id(children)
        if visit in seen:
            continue
        seen.add(visit)
        if isinstance(children, Mapping):
            for child, grandchildren in children.items():
                builder.add(as_id(child), parent)
                queue.append((as_id(child), grandchildren))
        elif is_list(children):
            queue += [(parent, child) for child in children]
        elif only_child := as_id(children):
            builder.add(only_child, parent)
    return builder


def _from_envelope(
    origin: str,
    envelope: Record,
    record_lists: list[tuple[str, list[Record]]],
    options: TaxonomyOptions,
) -> TaxonomyBuilder:
    """Reads the longest list of records, and those beside it whose records have the same fields."""
    (main_key, records), *others = sorted(record_lists, key=lambda keyed: -len(keyed[1]))
    fields = _scalar_keys(records[0])
    outer_fields = _scalar_keys(envelope)
    is_like_its_records = bool(outer_fields) and fields <= outer_fields
    if is_like_its_records and main_key in envelope and not is_jskos(records[0]):
        return _from_records(origin, [envelope], options)  # It is the top class after all.

    alike = [(main_key, records)]
    alike += [
        (key, listed)
        for key, listed in others
        if _scalar_keys(listed[0]) == fields and (key in envelope) == (main_key in envelope)
    ]
    keys_read = [key for key, _ in alike]
    how = f", in the records under {quote_list(keys_read)}"
    with_keys = [{"name": key, "children": listed} for key, listed in alike]
    are_nested = any(_are_records(value) for _, listed in alike for value in listed[0].values())
    if len(alike) > 1 and options.layout == "outline" and not are_nested:
        return _from_records(origin, with_keys, options)

    records = [record for _, listed in alike for record in listed]
    builder = _from_records(origin, records, options)
    builder.how += how
    if len(alike) > 1 and builder.layout == "flat" and not options.layout:
        nested = _from_records(origin, with_keys, options)
        doubt = "the keys that the lists stand under may or may not be classes"
        choices = [
            Choice.of_builder(nested, TaxonomyOptions(layout="outline"), [doubt]),
            Choice.of_builder(builder, TaxonomyOptions(layout="flat")),
        ]
        raise UnclearTaxonomyError(origin, choices)
    unread = [
        key for key, listed in others if key not in keys_read and 10 * len(listed) > len(records)
    ]
    if unread:
        builder.questions.append(
            f"only the records under {quote(main_key)} are read, and not those under "
            f"{quote_list(unread)}. If those are classes too, save them as a file for a second "
            "--taxonomy"
        )
    return builder


def _from_records(origin: str, tops: list[Any], options: TaxonomyOptions) -> TaxonomyBuilder:
    if any(map(is_jskos, tops)):
        return read_jskos(origin, tops, options)
    records, parent_rows, ignored_keys = _unnest(tops)
    rows = list(map(_fields_of, records))
    fields = list(dict.fromkeys(field for row in rows for field in row))
    if not 0 < len(fields) <= _MAX_FIELDS:
        raise InputError(
            f"The records of {origin} have {plural(len(fields), 'field')}. Give each class a "
            "record with the same few fields, such as id, parent and name."
        )
    columns = ([row.get(field) for row in rows] for field in fields)
    table = table_from_columns(origin, fields, columns)
    if len(records) > len(tops):
        if len(table.row_numbers) < len(records):
            raise InputError(f"{origin} has a nested record with neither an id nor a name.")
        table.parent_rows = parent_rows
    else:
        lists = ((key, value) for top in tops for key, value in top.items() if _are_records(value))
        ignored_keys |= {key for key, _ in lists if role_of(str(key)) not in DETAIL_ROLES}
    builder = read_table(table, options)
    if ignored_keys:
        builder.questions.append(
            f"the records listed under {quote_list(sorted(map(str, ignored_keys)))} are not "
            "taken as children"
        )
    return builder


def _unnest(tops: list[Record]) -> tuple[list[Record], list[int], set[Any]]:
    """Every record, the index of each one's parent, and the keys of the lists not followed.

    At each level, the children are under the key that most often lists similar records.
    """
    records = list(tops)
    parent_rows = [-1] * len(tops)
    ignored_keys: set[Any] = set()
    level = range(len(records))
    for _ in range(MAX_DEPTH + 1):
        key_counts = Counter(
            key
            for row in level
            for key, value in records[row].items()
            if key not in ignored_keys
            and _are_records(value)
            and _may_be_child(value[0], records[row], key)
        )
        if not key_counts:
            break
        [(children_key, _)] = key_counts.most_common(1)
        ignored_keys |= key_counts.keys() - {children_key}
        for row in level:
            children = records[row].get(children_key, [])
            if _are_records(children):
                records += children
                parent_rows += [row] * len(children)
        check_size(len(records))
        level = range(level.stop, len(records))
    return records, parent_rows, ignored_keys


def _may_be_child(record: Record, parent: Record, key: Any) -> bool:
    """It may if it is like the parent, or has a code and a name of its own."""
    if _scalar_keys(record) & _scalar_keys(parent) or role_of(str(key)) == "children":
        return True
    roles = {role_of(str(field)) for field in _scalar_keys(record)}
    is_named = "id" in roles and not roles.isdisjoint(["name", "description"])
    return is_named and role_of(str(key)) not in (*DETAIL_ROLES, "parent")


def _fields_of(record: Record) -> dict[str, Any]:
    """The values of an inner dict, such as names by language, become fields too."""
    fields: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, Mapping):
            for inner_key, inner_value in value.items():
                if not isinstance(inner_value, Mapping):
                    fields[f"{key}.{inner_key}"] = inner_value
        elif not (isinstance(value, list) and any(isinstance(item, Mapping) for item in value)):
            fields[str(key)] = value
    return fields


def _scalar_keys(record: Record) -> set[Any]:
    return {key for key, value in record.items() if isinstance(value, str | int | float)}


def _are_records(value: Any) -> bool:
    """Whether it lists dicts with a field in common, unlike the branches of a tree of dicts."""
    if not isinstance(value, list) or not value:
        return False
    if not all(isinstance(item, Mapping) for item in value):
        return False
    return any(map(is_jskos, value)) or bool(set.intersection(*map(_scalar_keys, value[:100])))


def _keyed_records(mapping: Record) -> list[Record]:
    """The records of `{"01": {"name": "Crops"}}`. There are none if the inner keys are classes."""
    values = list(mapping.values())
    if not values or not all(isinstance(value, Mapping) for value in values):
        return []
    if all(map(is_jskos, values)):
        return [{"uri": key, **value} for key, value in mapping.items()]
    shared_keys = set.intersection(*map(_scalar_keys, values))
    roles = {role_of(str(key)) for key in shared_keys}
    if not roles & {"name", "description", "parent", "id"}:
        return []
    return values if "id" in roles else [{"id": key, **value} for key, value in mapping.items()]


def _record_lists(envelope: Record, depth: int = 0) -> Iterator[tuple[str, list[Record]]]:
    """Each list of records in an envelope, with the key that it stands under."""
    for key, value in envelope.items():
        if _are_records(value):
            yield str(key), value
        elif isinstance(value, Mapping) and depth < _MAX_ENVELOPE_DEPTH:
            if len(value) > 1 and (keyed := _keyed_records(value)):
                yield str(key), keyed
            else:
                yield from _record_lists(value, depth + 1)


def _holds_columns(mapping: Record) -> bool:
    """As in `{"id": [1, 2], "parent": [None, 1]}`."""
    keys = {str(key).lower() for key in mapping}
    if not (keys & {"id", "code"} and keys & {"parent", "name", "title", "label"}):
        return False
    sizes = {len(value) if is_list(value) else 0 for value in mapping.values()}
    return len(sizes) == 1 and 0 not in sizes


def _maps_codes_to_names(mapping: Record) -> bool:
    """If the values were parents, they would be shared or be codes themselves."""
    if not all(isinstance(value, str) for value in mapping.values()):
        return False
    size = len(mapping)
    values = set(map(as_id, mapping.values()))
    keys_are_codes = mostly(sum(map(is_code, mapping)), size)
    values_differ = mostly(len(values), size) or 2 * len(values) > size > 20
    return keys_are_codes and values_differ and 4 * sum(map(is_code, values)) < size
