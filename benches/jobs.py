"""Every job that is timed, each described once for all the interfaces.

A description is `SPLITTER OPTION... | ACTION OPTION...`, with the names of `fragmenta::settings`. The actions:

    split       collects the fragments of bytes in memory; the command does a dry run, as for the next two
    stream      visits them, many at a time
    read        as stream, from a file or a pipe
    items       visits them as borrowed slices
    iterate     visits them one by one
    feed        gives the bytes to a feeder, 64 KiB at a time
    to_list     copies them into a list of bytes
    plan        cuts a file into ranges
    write       makes a folder of parts
    print       writes a line for each fragment
    extract     unpacks an archive
    partition   groups or converts records, into a folder

These start from the splitter's fragments, or from the folder that it writes:

    restore     merges them, given in reverse
    edit        changes a number in each, and merges them
    defragment  pushes them into a defragmenter, in reverse
    bin         pushes them into a bin packer
    pack        packs and unpacks each
    merge       restores the folder to a file; with edited=true, each part has been changed
    join        joins the parts as files; with max_size, into few
"""

from typing import NamedTuple

from inputs import REAL, REAL_FILES

LIBRARIES = ("Rust", "C", "Python")
INTERFACES = (*LIBRARIES, "command")
THREADS = ("Rust, 1 thread", "Rust")


class Job(NamedTuple):
    name: str
    input: str
    description: str
    # They do the same work, and must give the same answer.
    peers: tuple[str, ...] = ()
    # They do only a part of it, and are the yardstick where there is no peer.
    limits: tuple[str, ...] = ()
    ways: tuple[str, ...] = INTERFACES
    # A slow job has this fraction of the large size, and is left out at the huge one. With 0 it has 200 bytes.
    share: int = 1
    is_piped: bool = False
    # For an option: the description without it, and why it may be over twice as slow.
    without: str = ""
    reason: str = ""


def duckdb(query: str, options: str) -> list[str]:
    copy = f"COPY ({query}) TO '{{output}}/result' ({options})"
    return ["{python}", "-c", "import duckdb, sys; duckdb.execute(sys.argv[1])", copy]


RAW_LINES = "FORMAT csv, HEADER false, QUOTE '', DELIMITER '\x01'"
# The peers and limits that are programs. Each runs in the folder of its input, and a final `>` keeps what it prints.
PROGRAMS = {
    "cat": "cat {input}",
    "cat to a file": "cat {input} >",
    "cat of the parts": "cat {parts} >",
    "GNU split -l": "split -a 6 -l {batch} {input} {output}/x",
    "GNU split -b": "split -a 6 -b {size} {input} {output}/x",
    "xan split": "xan split --size {batch} --out-dir {output} {input}",
    "xan partition": "xan partition state {input} --out-dir {output}",
    "xan cat": "xan cat rows {parts} >",
    "gzip -d": "gzip -dc {input}",
    "zstd -d": "zstd -dc {input}",
    "bzip2 -d": "bzip2 -dc {input}",
    "xz -d": "xz -dc {input}",
    "lbzip2 -n2": "lbzip2 -n2 -dc {input}",
    "xz -T2": "xz -T2 -dc {input}",
    "pzstd -p2": "pzstd -p2 -qdc {input}",
    "bgzip -@2": "bgzip -@2 -dc {input}",
    "tar -c": "tar -cf {output}/result {parts}",
    "tar -x": "tar -xf {input} -C {output}",
    "zip": "zip -q {output}/result.zip {parts}",
    "unzip": "unzip -q {input} -d {output}",
    "import fragmenta": ["{python}", "-c", "import fragmenta"],
    "import msgspec": ["{python}", "-c", "import msgspec"],
    "DuckDB print": duckdb("FROM read_json_objects('{input}', format = 'array')", RAW_LINES),
    "DuckDB print, compacting": duckdb(
        "SELECT json(json) FROM read_json_objects('{input}', format = 'array')", RAW_LINES
    ),
    # Copying each line as it is, which is its fastest way.
    "DuckDB partition": duckdb(
        "SELECT json, json->>'state' AS state FROM read_ndjson_objects('{input}')", RAW_LINES + ", PARTITION_BY (state)"
    ),
    "DuckDB to JSON Lines": duckdb("FROM read_csv('{input}', all_varchar = true)", "FORMAT json"),
    "DuckDB to CSV": duckdb("FROM read_ndjson('{input}')", "FORMAT csv"),
}
# The peers in python.py. All others are in the native worker.
PYTHON_PEERS = {"stringzilla", "bytes.split", "bytes.splitlines", "memoryview", "msgspec.Raw", "lxml", "csv.reader"}
# These build a tree of the whole input, which at the huge size would not fit in memory.
TREES = {"simdjson DOM", "pugixml"}

JSON, XML = ("simdjson DOM", "sonic-rs"), ("pugixml", "quick-xml")
PARSE, READ = ("simdjson DOM",), ("memory read",)
BY_STATE = "| partition by=state=/state"
GROK = "grok='^%{TIMESTAMP_ISO8601:time} %{LOGLEVEL:level} '"

MATRIX = [
    Job("segments", "log", "segments size=4096 | split", ("step_by", "memoryview")),
    Job("delimiter", "log", "delimiter sequence='\n2024-' keep=trailing | split", ("memmem", "stringzilla")),
    Job("lines", "log", "lines | split", ("memchr", "stringzilla", "bytes.splitlines")),
    Job("lines, max_size", "log", "lines max_size=1MB | split", limits=READ),
    Job("CSV", "csv", "csv | split", ("simd-csv", "csv.reader")),
    Job("JSON", "json-records", "json | split", (*JSON, "msgspec.Raw")),
    Job("JSON, batch", "json-records", "json batch=1000 | split", limits=PARSE),
    Job("JSON, filter", "json-records", """json path='$[?@.state=="NY"]' | split""", limits=PARSE),
    Job("JSON, path", "json-wrapped", "json path=$.orders | split", limits=PARSE),
    Job("JSON, envelope", "json-wrapped", "json path=$.orders envelope=true batch=1000 | split", limits=PARSE),
    Job("JSON Lines", "jsonl", "json | split", ("simdjson parse_many", "sonic-rs stream", "msgspec.Raw")),
    Job("JSON Lines of scalars", "jsonl-scalars", "json | split", ("sonic-rs stream", "msgspec.Raw"), share=8),
    Job("XML", "xml-records", "xml | split", (*XML, "lxml")),
    Job("XML, envelope", "xml-records", "xml envelope=true batch=1000 | split", limits=("pugixml",)),
    Job("stream of JSON", "json-records", "json | stream", JSON, ways=LIBRARIES),
    Job("stream of a file, unmapped", "log", "lines | read map=false", limits=("read",)),
    Job("stream of a pipe", "log", "lines | read", limits=("read",), is_piped=True),
    Job("stream of gzip", "jsonl.gz", "json | stream", limits=("sirocco", "gzip -d")),
    Job("stream of zstd", "jsonl.zst", "json | stream", limits=("libzstd", "zstd -d")),
    Job("stream of bzip2", "jsonl.bz2", "json | stream", limits=("libbz2-rs", "bzip2 -d"), share=16),
    Job("stream of xz", "jsonl.xz", "json | stream", limits=("liblzma", "xz -d"), share=8),
    Job("stream of bzip2 in blocks", "jsonl.bz2", "json | stream", limits=("lbzip2 -n2",), share=4),
    Job("stream of xz in blocks", "jsonl.blocks.xz", "json | stream", limits=("xz -T2",), share=4),
    Job("stream of zstd in frames", "jsonl.frames.zst", "json | stream", limits=("pzstd -p2",)),
    Job("stream of BGZF", "jsonl.bgzf.gz", "json | stream", limits=("bgzip -@2",)),
    Job("feeder of JSON", "json-records", "json | feed", JSON, ways=LIBRARIES),
    Job("iteration", "log", "lines | iterate", ("memchr", "bytes.splitlines"), ways=LIBRARIES),
    Job("to_list", "log", "delimiter sequence='\n' | to_list", ("bytes.split",), ways=("Python",)),
    Job("plan", "json-records", "json | plan", limits=PARSE, ways=LIBRARIES),
    Job("restore", "json-records", "json | restore", ("memcpy",), ways=LIBRARIES),
    Job("edited merge of JSON", "json-records", "json | edit", ways=LIBRARIES, share=8),
    Job("edited merge of XML", "xml-records", "xml | edit", ways=LIBRARIES, share=8),
    Job("defragmenter", "json-records", "json | defragment", ("memcpy",), ways=LIBRARIES),
    Job("bin packer", "log", "lines | bin min_size=1MB max_size=2MB", ways=LIBRARIES, share=8),
    Job("pack and unpack", "json-records", "json | pack", ways=LIBRARIES, share=8),
    Job("segments to a folder", "log", "segments size=16000000 | write", ("GNU split -b",)),
    Job("lines to a folder", "log", "lines batch=150000 | write", ("GNU split -l",)),
    Job("lines to small files", "log", "lines batch=100 | write", ("GNU split -l",), share=8),
    Job("CSV to a folder", "csv", "csv batch=120000 | write", ("xan split",)),
    Job("JSON to JSON Lines", "json-records", "json | print", ("DuckDB print",)),
    Job("merge of a folder", "log", "lines batch=150000 | merge", ("cat of the parts",)),
    Job("merge of small files", "log", "lines batch=100 | merge", ("cat of the parts",), share=8),
    Job("merge of an edited folder", "json-records", "json batch=30000 | merge edited=true", (), ("cat of the parts",)),
    Job("join of CSV files", "csv", "csv batch=120000 | join format=csv", ("xan cat",)),
    Job(
        "compaction",
        "json-records",
        "json batch=30 | join format=json max_size=8MB",
        (),
        ("cat of the parts",),
        share=8,
    ),
    Job("tar", "log", "segments size=16000 | join format=tar", ("tar -c",), share=8),
    Job("zip", "log", "segments size=16000 | join format=zip", ("zip",), share=16),
    Job("untar", "log.tar", "archive | extract", ("tar -x",)),
    Job("unzip", "log.zip", "archive | extract", ("unzip",), share=8),
    Job("partition of CSV", "csv", f"{BY_STATE} from=csv", ("xan partition",)),
    Job("partition of JSON Lines", "jsonl", f"{BY_STATE} from=jsonl", ("DuckDB partition",)),
    Job("partition of XML", "xml-records", f"{BY_STATE} from=xml", limits=("pugixml",), share=8),
    Job("partition through Grok", "log", f"| partition by=level=/level {GROK}", share=8),
    Job("CSV to JSON Lines", "csv", "| partition from=csv to=jsonl", ("DuckDB to JSON Lines",), share=4),
    Job("JSON Lines to CSV", "jsonl", "| partition from=jsonl to=csv", ("DuckDB to CSV",), share=4),
    Job(
        "three fields of JSON Lines",
        "jsonl",
        "| partition from=jsonl to=csv select=id select=state select=/customer/name",
        share=4,
    ),
    Job("filtered JSON Lines", "jsonl", """| partition from=jsonl "where=/state = 'NY'" """, share=4),
    Job(
        "rows with a parent's field",
        "json-records",
        "| partition path=$[*].items[*] to=csv select=../id select=sku",
        share=4,
    ),
    Job("CSV to Avro", "csv", "| partition from=csv to=avro", share=4),
]


def each(inputs: str, name: str, description: str, *yardsticks: tuple[str, ...], **rest: object) -> list[Job]:
    at_hand = [input for input in inputs.split() if REAL or input not in REAL_FILES]
    return [Job(name, input, description, *yardsticks, **{"ways": THREADS} | rest) for input in at_hand]


JSON_INPUTS = "json-records json-small json-numbers json-pretty json-deep json-not-ascii"
JSON_INPUTS += " twitter citm_catalog canada earthquakes"
XML_INPUTS = "xml-records xml-attrs xml-text xml-namespaces xml-not-ascii xml-cdata discogs aawiki"
PYTHON, COMMAND, PUSHES = ("Python",), ("command",), ("push", "push_many")

# The jobs that have goals, on many inputs.
INPUTS = [
    *each("log short-lines csv", "lines", "lines | split", ("memchr",), READ),
    *each("log", "delimiter", "delimiter sequence='\n2024-' keep=trailing | split", ("memmem",), READ),
    *each("log", "delimiter ' ERROR '", "delimiter sequence=' ERROR ' keep=trailing | split", ("memmem",), READ),
    *each("log", "delimiter 'req=abc'", "delimiter sequence=req=abc keep=trailing | split", ("memmem",), READ),
    *each("csv csv-quoted csv-crlf birdstrikes", "CSV", "csv | split", ("simd-csv",)),
    *each(JSON_INPUTS, "JSON", "json | split", JSON),
    *each(JSON_INPUTS, "JSON beside On-Demand", "json | split", ("simdjson On-Demand",), ways=("Rust",)),
    *each(JSON_INPUTS, "JSON, not validated", "json validate=false | split", ("sonic-rs unchecked",), READ),
    *each(XML_INPUTS, "XML", "xml | split", (*XML, "expat"), share=2),
    *each("log short-lines", "Python lines", "lines | split", ("stringzilla",), ways=PYTHON),
    *each("json-records json-small json-pretty twitter", "Python JSON", "json | split", ("msgspec.Raw",), ways=PYTHON),
    *each("xml-records xml-attrs xml-text", "Python XML", "xml | split", ("lxml",), ways=PYTHON, share=4),
    *each("short-lines", "to_list", "delimiter sequence='\n' | to_list", ("bytes.split",), ways=PYTHON, share=4),
    *each("short-lines", "iteration", "lines | iterate", ("bytes.splitlines",), ways=PYTHON, share=4),
    *each("short-lines", "lines to a folder", "lines batch=2000000 | write", ("GNU split -l",), ways=COMMAND),
    *each("short-lines", "merge of a folder", "lines batch=2000000 | merge", ("cat of the parts",), ways=COMMAND),
    *each("json-small", "JSON to JSON Lines", "json | print", ("DuckDB print",), ways=COMMAND),
    *each("json-pretty", "JSON to JSON Lines", "json | print", ("DuckDB print, compacting",), ways=COMMAND),
    *each("csv-quoted", "partition of CSV", f"{BY_STATE} from=csv", limits=("xan partition",), ways=COMMAND),
    *(
        Job(f"items of {name}", input, f"{splitter} | items", peers, ways=("Rust",), share=0)
        for name, input, splitter, peers in [
            ("lines", "log", "lines", ("memchr",)),
            ("a delimiter", "log", "delimiter sequence='\n2024-' keep=trailing", ("memmem",)),
            ("CSV", "csv", "csv", ("simd-csv",)),
            ("JSON", "json-records", "json", JSON),
            ("XML", "xml-records", "xml", XML),
        ]
    ),
    Job("Python start-up", "log", "| start", limits=("import msgspec",), ways=("import fragmenta",), share=0),
]

# Here the input only sets the number of fragments, which are shuffled within windows.
DEFRAGMENTER = [
    Job(f"{order}, threads={threads}", "log", f"| race threads={threads} window={window}", ("DashMap",), (), PUSHES, 2)
    for order, window in [("shuffled", 1 << 40), ("nearly ordered", 4096)]
    for threads in (1, 2)
] + [
    Job("push latency at p99.9", "log", "| race threads=8 window=4096 quantile=0.999", ("DashMap",), (), PUSHES[:1], 2)
]


def options(input: str, plain: str, *added: str | tuple[str, str]) -> list[Job]:
    """The job `plain` with each option in place of its `{}`. An option may come with its reason for being slow."""
    subject = " ".join(word for word in plain.split() if word not in ("{}", "|", "split"))
    pairs = [(option, "") if isinstance(option, str) else option for option in added]
    rest = {"ways": ("Rust", "command"), "share": 4, "without": plain.replace("{}", "")}
    return [Job(f"{subject}: {one}", input, plain.replace("{}", one), reason=why, **rest) for one, why in pairs]


BATCHES = ("batch=100", "max_size=1MB")
COMPRESSING = "Compressing is nearly all of the work."
OPTIONS = [
    *options("log", "delimiter sequence=req= {} | split", "keep=leading", "skip_empty=true", *BATCHES),
    *options(
        "log",
        "lines {} | split",
        *("newline=lf", "header_lines=1", *BATCHES),
        ("trim=true", "Each line is visited."),
        ("record_start=^2024-0", "A regular expression is tried on each line."),
    ),
    *options("csv", "csv {} | split", "header_rows=0", "skip_empty=true", "escape=^", "delimiter=;", *BATCHES),
    *options(
        "json-records",
        "json {} | split",
        *("allow_nan=true", "validate=false", *BATCHES),
        *("path=$[*].customer", "path=$[*].customer.name", "path=$[*].items[*]", "path=$[*].items[*].sku"),
        *("path=$..price", """path='$..["name","note"]'""", """path='$[?@.state=="NY"]'"""),
        ("path=$[*].items[?@.price>50]", "The filter is evaluated three times in each record."),
    ),
    *options("json-wrapped", "json path=$.orders {} | split", ("envelope=true", "The source is read twice.")),
    *options("jsonl", "json {} | split", "multiple=true", "path=$.items", "path=$.customer.name", *BATCHES),
    *options(
        "xml-records",
        "xml {} | split",
        *("element=record", "element=item", "depth=2", "multiple=true", *BATCHES),
        ("envelope=true", "The source is read twice."),
    ),
    *options("json-records", "json | read {}", ("map=false", "Bytes are copied, and lines counted for errors.")),
    *options("log", "lines max_size=4MB | write {}", ("compress=zstd", COMPRESSING), ("compress=gzip", COMPRESSING)),
    *options("json-records", "json batch=10000 | merge {}", "edited=true", "demarcator=,"),
    *options(
        "csv",
        f"{BY_STATE} from=csv {{}}",
        *("batch=10000", "max_size=1MB", "by=paid=/paid"),
        ("by=year=substring(/time,0,4)", "A function is evaluated for each record, where a plain key is only found."),
        ("to=jsonl", "Each record is parsed and written anew, and not copied."),
    ),
]

AREAS = {"matrix": MATRIX, "inputs": INPUTS, "defragmenter": DEFRAGMENTER, "options": OPTIONS, "huge": MATRIX}
