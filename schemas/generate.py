"""Turns the TOML declarations into C structs, enums and field tables, and into the protocol page.

Usage: generate.py OUTPUT_FOLDER FILE.toml...

[limit.NAME]   value, doc
[enum.Name]    doc, values; prefix (of the C constants)
[record.Name]  doc, fields; include = {member = "Record"} embeds a record and shares its map
[request.name] doc, fields, who, reply; team ("live" or "any"), writes, waits, essential, service
               open_to (the limited leads that may send it: "read_only", "some_hosts"; see limited_leads)
[tool.Name]    doc, fields, who; read_only; for a lead's model, brief (in place of doc) and listed (the fields
               that it is told of, if not all); operation and result, for a tool that only calls that function
               of lead/ops and returns that record

A field has a type and a doc, and may be required, hidden (left out of JSON), keyed (a list written as a
mapping from its items' first field), or bounded by limit (bytes of a text, else a count), min and max.
"""

import re
import sys
import tomllib
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

Table = dict[str, Any]

SCALARS = {
    "text": "const char *",
    "name": "const char *",
    "json": "const char *",
    "bytes": "Bytes ",
    "bool": "bool ",
    "bool?": "Maybe ",
    "int": "int64_t ",
    "int?": "Maybe ",
    "id": "int64_t ",
    "time": "int64_t ",
    "duration": "int64_t ",
}
LISTS = {"text": "TextList", "name": "TextList", "id": "IntList", "int": "IntList"}


def snake(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).replace("-", "_").lower()


def camel(name: str) -> str:
    return name.title().replace("_", "")


def c_text(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def c_flags(table: Table, *names: str) -> str:
    return "".join(f", .{name} = true" for name in names if table.get(name))


def item_type(field: Table) -> str:
    return str(field["type"]).removeprefix("list<").removesuffix(">")


def type_symbol(name: str) -> str:
    return snake(name).upper() + "_TYPE"


class Schema:
    def __init__(self, paths: list[Path]) -> None:
        sections: dict[str, Table] = {name: {} for name in ("limit", "enum", "record", "request", "tool")}
        for path in sorted(paths):
            for section, entries in tomllib.loads(path.read_text(encoding="utf-8")).items():
                if repeated := sections[section].keys() & entries.keys():
                    sys.exit(f"{path}: declared twice: {', '.join(repeated)}")
                sections[section].update(entries)
        self.limits, self.enums, self.records, self.requests, self.tools = sections.values()
        self.structs = {
            **self.records,
            **{camel(name): request for name, request in self.requests.items()},
            **{name + "Tool": tool for name, tool in self.tools.items()},
        }

    def flat_fields(self, name: str, path: str = "") -> Iterator[tuple[str, str, Table]]:
        """Each field's name, its place in the C struct and its declaration, those of includes first."""
        for member, included in self.structs[name].get("include", {}).items():
            yield from self.flat_fields(included, f"{path}{member}.")
        for field, declared in self.structs[name].get("fields", {}).items():
            yield field, path + snake(field), declared

    def on_the_wire(self) -> set[str]:
        """The records and enumerations that a client can meet."""
        queue = ["RequestFrame", "ReplyFrame", "Token"]
        for name, request in self.requests.items():
            queue += [camel(name), request.get("reply", "Nothing")]
        found: set[str] = set()
        for name in queue:
            if name not in found and name in self.structs:
                queue += [item_type(field) for _, _, field in self.flat_fields(name)]
            found.add(name)
        return found

    def include_depth(self, name: str) -> int:
        included = self.structs[name].get("include", {}).values()
        return max((self.include_depth(other) + 1 for other in included), default=0)

    def c_type(self, field: Table) -> str:
        item = item_type(field)
        if item != field["type"]:
            return LISTS.get(item, item + "List") + " "
        return SCALARS.get(item) or (f"{item} " if item in self.enums else f"const {item} *")

    def constants(self, name: str) -> list[str]:
        prefix = self.enums[name].get("prefix", snake(name).upper())
        return [f"{prefix}_{snake(value).upper()}" for value in ["unset", *self.enums[name]["values"]]]


def header(schema: Schema) -> Iterator[str]:
    yield '#pragma once\n\n#include "schemas/descriptors.h"\n'
    for name, limit in schema.limits.items():
        yield f"#define LIMIT_{name.upper()} INT64_C({limit['value']})"
    for name in schema.enums:
        yield f"typedef enum {{ {', '.join(schema.constants(name))} }} {name};"
        yield f"extern const EnumType {type_symbol(name)};"
    for name in schema.structs:
        yield f"typedef struct {name} {name};\ntypedef LIST_OF({name}) {name}List;"
        yield f"extern const RecordType {type_symbol(name)};"
    for name in sorted(schema.structs, key=schema.include_depth):
        struct = schema.structs[name]
        members = [f"{other} {member};" for member, other in struct.get("include", {}).items()]
        members += [f"{schema.c_type(f)}{snake(field)};" for field, f in struct.get("fields", {}).items()]
        yield f"struct {name} {{\n    " + "\n    ".join(members or ["char nothing;"]) + "\n};"
    for prefix, kind, names in (("OP", "Op", schema.requests), ("TOOL", "Tool", schema.tools)):
        ids = "".join(f"{prefix}_{snake(name).upper()}, " for name in names)
        yield f"typedef enum {{ {ids}{prefix}_COUNT }} {kind};"
        yield f"extern const {kind}Type {prefix}S[{prefix}_COUNT];"
    yield "/* Returns OP_COUNT if no request has this name. */\nOp op_named(const char *name);"
    yield "#define EACH_OP(X) \\"
    for name, request in schema.requests.items():
        yield f"    X(OP_{name.upper()}, {name}, {camel(name)}, {request.get('reply', 'Nothing')}) \\"
    yield "\n#define EACH_OPERATION_TOOL(X) \\"
    for name, tool in schema.tools.items():
        if "operation" in tool:
            yield f"    X(TOOL_{snake(name).upper()}, {tool['operation']}, {name}Tool, {tool['result']}, " \
                  f"{type_symbol(tool['result'])}) \\"
    yield ""


def field_entry(schema: Schema, struct: str, name: str, place: str, field: Table) -> str:
    item = item_type(field)
    if item in SCALARS:
        kind = ".kind = KIND_" + (f"maybe_{item[:-1]}" if item.endswith("?") else item).upper()
    elif item in schema.enums:
        kind = f".kind = KIND_ENUM, .choices = &{type_symbol(item)}"
    else:
        kind = f".kind = KIND_RECORD, .record = &{type_symbol(item)}"
    bounds = "".join(f", .{bound} = {field[bound]}" for bound in ("min", "max") if bound in field)
    if "limit" in field:
        bounds += f", .limit = LIMIT_{field['limit'].upper()}"
    flags = c_flags({**field, "list": item != field["type"]}, "list", "required", "hidden", "keyed")
    return (f"    {{.name = {c_text(name)}, .name_size = {len(name)}, .doc = {c_text(field['doc'])}, "
            f".offset = offsetof({struct}, {place}), {kind}{bounds}{flags}}},")


def record_type(schema: Schema, name: str) -> Iterator[str]:
    fields = list(schema.flat_fields(name))
    yield f"G_STATIC_ASSERT({len(fields)} < MAX_FIELDS);"
    yield (f"static size_t present_in_{name}(const void *data, G_GNUC_UNUSED uint8_t at[static MAX_FIELDS])\n"
           f"{{\n    G_GNUC_UNUSED const {name} *record = data;\n    size_t count = 0;")
    containers, others = [], []
    for index, (_, place, field) in enumerate(fields):
        item = item_type(field)
        is_list = item != field["type"]
        witness = ".len" if is_list else ".set" if item.endswith("?") else ".size" if item == "bytes" else ""
        yield f"    at[count] = {index}; count += record->{place}{witness} != 0;"
        if is_list or item in schema.structs:
            containers.append(index)
        elif item in ("text", "name", "json", "bytes"):
            others.append(index)
    yield "    return count;\n}"
    entries = "\n".join(field_entry(schema, name, *field) for field in fields)
    table = f"(const Field[]){{\n{entries}\n}}" if fields else "NULL"
    pointers = containers + others
    yield (f"const RecordType {type_symbol(name)} = {{{c_text(name)}, sizeof({name}), {len(fields)}, "
           f"{table}, present_in_{name}, (const uint8_t[]){{{', '.join(map(str, pointers or [0]))}}}, "
           f"{len(pointers)}, {len(containers)}}};")


def op_named(schema: Schema) -> Iterator[str]:
    yield "Op op_named(const char *name)\n{\n    switch (name ? strlen(name) : 0) {"
    for size, names in groupby(sorted(schema.requests, key=len), len):
        yield f"    case {size}:"
        for name in names:
            yield f"        if (memcmp(name, {c_text(name)}, {size}) == 0) return OP_{name.upper()};"
        yield "        break;"
    yield "    }\n    return OP_COUNT;\n}"


def callers(declared: Table) -> str:
    return " | ".join(f"1U << CALLER_{who.upper()}" for who in declared["who"]) or "0"


def limited_leads(request: Table) -> list[str]:
    """Unless `open_to` says otherwise: a read-only lead may send what cannot change anything, and a lead with
    some hosts what stays within a team, which must then be its own."""
    by_default = {"read_only": not (request.get("writes") or request.get("service")),
                  "some_hosts": "team" in request}
    kinds = request.get("open_to", [kind for kind, is_open in by_default.items() if is_open])
    return list(kinds) if "lead" in request["who"] else []


def source(schema: Schema) -> Iterator[str]:
    yield '#include "schemas/types.h"\n\n#include <string.h>\n'
    for name, enum in schema.enums.items():
        names = ", ".join(map(c_text, enum["values"]))
        yield (f"const EnumType {type_symbol(name)} = "
               f"{{(const char *const[]){{NULL, {names}}}, {len(enum['values']) + 1}}};")
    for name in schema.structs:
        yield from record_type(schema, name)
    yield from op_named(schema)
    yield "const OpType OPS[] = {"
    for name, request in schema.requests.items():
        yield (f"    {{.name = {c_text(name)}, .request = &{type_symbol(camel(name))}, "
               f".reply = &{type_symbol(request.get('reply', 'Nothing'))}, .callers = {callers(request)}, "
               f".scope = SCOPE_{request.get('team', 'no').upper()}_TEAM"
               f"{''.join(f', .open_to_{kind} = true' for kind in limited_leads(request))}"
               f"{c_flags(request, 'writes', 'waits', 'essential', 'service')}}},")
    yield "};\nconst ToolType TOOLS[] = {"
    for name, tool in schema.tools.items():
        declared = [field for field, _, _ in schema.flat_fields(name + "Tool")]
        if unknown := set(tool.get("listed", [])) - set(declared):
            sys.exit(f"{name} lists what it does not declare: {', '.join(unknown)}")
        listed = "".join(f"{c_text(field)}, " for field in tool.get("listed", declared))
        yield (f"    {{.name = {c_text(name)}, .doc = {c_text(tool['doc'])}, .callers = {callers(tool)}, "
               f".brief = {c_text(tool.get('brief', tool['doc']))}, "
               f".listed = (const char *const[]){{{listed}NULL}}, "
               f".arguments = &{type_symbol(name + 'Tool')}{c_flags(tool, 'read_only')}}},")
    yield "};"


def field_table(schema: Schema, name: str) -> Iterator[str]:
    rows = [f"| `{field}` | `{f['type']}`{', required' if f.get('required') else ''} | {f['doc']} |"
            for field, _, f in schema.flat_fields(name)]
    if rows:
        yield "\n".join(["| Field | Type | Meaning |", "|---|---|---|", *rows, ""])


def page(schema: Schema) -> Iterator[str]:
    yield Path(__file__).with_name("protocol.md.in").read_text(encoding="utf-8")
    yield "## Requests\n"
    for name, request in schema.requests.items():
        traits = [trait for trait in ("writes", "waits") if request.get(trait)]
        traits += [f"names a team ({request['team']})"] if "team" in request else []
        traits += [f"open to {', '.join(limited_leads(request))}"] if limited_leads(request) else []
        yield f"### `{name}`\n\n{request['doc']}\n"
        yield "; ".join([f"For: {', '.join(request['who'])}", *traits,
                         f"reply: `{request.get('reply', 'Nothing')}`.\n"])
        yield from field_table(schema, camel(name))
    yield "## Records\n"
    met = schema.on_the_wire()
    for name in filter(met.__contains__, schema.records):
        yield f"### `{name}`\n\n{schema.records[name]['doc']}\n"
        yield from field_table(schema, name)
    yield "## Enumerations\n\n| Name | Meaning | Values |\n|---|---|---|"
    for name, enum in schema.enums.items():
        if name in met:
            yield f"| `{name}` | {enum['doc']} | {', '.join(f'`{value}`' for value in enum['values'])} |"
    yield "\n## Limits\n\n| What | Limit |\n|---|---|"
    for limit in schema.limits.values():
        yield f"| {limit['doc']} | {limit['value']:,} |"


def main() -> None:
    folder, *paths = map(Path, sys.argv[1:])
    schema = Schema(paths)
    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in (("types.h", header), ("types.c", source), ("protocol.md", page)):
        (folder / name).write_text("\n".join(lines(schema)) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
