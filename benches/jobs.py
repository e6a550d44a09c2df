"""Every job that is timed, each described once for all the interfaces.

A description is `SPLITTER OPTION... | ACTION OPTION...`, with the names of `fragmenta::settings`. The actions:

    split       collects the fragments of bytes in memory; the command does a dry run, as for the next two
    stream      visits them, many at a time
    read        as stream, from a file or a pipe
    items       visits them as borrowed slices
    iterate     visits them one by one; the command prints them to nowhere
    feed        gives the bytes to a feeder, 64 KiB at a time
    await       does so from async code: as Tokio's decoder, or with astream
    to_list     copies them into a list of bytes
    chunks      cuts a str into a list of str
    plan        cuts a file into ranges
    planning    does so by tasks, all in one process
    map         sets each item to the same text
    pipe        passes batches through a program
    write       makes a folder of parts
    print       writes a line for each fragment
    extract     unpacks an archive
    partition   groups records, into a folder
    convert     converts records, into a file
    records     reads records into Arrow batches
    inspect     describes a file
    dask_plan, dask_map, dask_partition   are in on_dask.py

These start from the splitter's fragments, or from the folder that it writes:

    restore     merges them, given in reverse
    edit        changes a number in each, and merges them
    defragment  pushes them into a defragmenter, in reverse
    checkpoint  moves a set that lacks one of them to another defragmenter, and completes it there
    restorer    pushes them into a restorer, in swapped pairs
    reassemble  pushes them into a reassembler, in reverse
    documents   merges a caption into each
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
PYTHON, COMMAND = ("Python",), ("command",)


class Job(NamedTuple):
    name: str
    input: str
    description: str
    # They do the same work, and must give the same answer.
    peers: tuple[str, ...] = ()
    # They do only a part of it, and are the yardstick where there is no peer.
    limits: tuple[str, ...] = ()
    ways: tuple[str, ...] = INTERFACES
    # Its input, as a multiple of the large size. With 0 it has 200 bytes.
    scale: float = 1
    # The job means nothing on fewer bytes. At 200 bytes, records have only a few fields.
    least: int = 0
    is_piped: bool = False
    # For an option: the description without it, and why it may be over twice as slow.
    without: str = ""
    reason: str = ""


JSON, XML = ("simdjson DOM", "sonic-rs"), ("pugixml", "quick-xml")
PARSE, READ, PARTS = ("simdjson DOM",), ("memory read",), ("cat of the parts",)
BY_STATE = "| partition by=state=/state"
GROK = "grok='^%{TIMESTAMP_ISO8601:time} %{LOGLEVEL:level} '"
SET_NAME = "json path=$[*].customer.name | map set=null"
TEXT = "text max_size=2000 measure=characters"
CHUNKERS = {"peers": ("text-splitter",), "limits": ("chonkie-core",), "ways": PYTHON}
BOOK = 1 / 128
ONLY_LARGE = 1_000_000
ON_DASK = {"peers": ("Python, 1 worker",), "ways": PYTHON}
SLOW_PLAN = "| dask_plan store=slow blocks=32 workers=8"

# What people run from end to end.
WHOLE = [
    Job("map through cat", "jsonl", "json | pipe through=cat", ("GNU parallel",), ways=COMMAND),
    # That letter is only in strings, so each batch changes and is validated again.
    Job("map through tr", "jsonl", "json | pipe through='tr k q'", ("GNU parallel",), ways=COMMAND),
    Job("map of one field", "json-records", SET_NAME, ("jq",), least=1000),
    Job("merge of edited XML", "xml-records", "xml max_size=4MB | merge edited=true", limits=PARTS),
    Job("JSON to Parquet", "json-records", "| convert to=parquet", ("DuckDB to Parquet", "chdb")),
    Job("JSON Lines to Parquet", "jsonl", "| convert to=parquet", ("DuckDB to Parquet",)),
    Job("CSV to Parquet", "csv", "| convert to=parquet", ("Polars",)),
    Job("JSON Lines to Arrow", "jsonl", "| records", ("pyarrow",), ways=LIBRARIES),
    Job("XML to Arrow", "xml-records", "| records", ("xml2arrow",), ways=LIBRARIES),
    Job("bzip2", "jsonl.bz2", "lines batch=1000 | iterate", ("lbzip2 -n2",), scale=1 / 4),
    Job("xz in blocks", "jsonl.blocks.xz", "lines batch=1000 | iterate", ("xz -T2",), scale=1 / 4),
    Job("zstd in frames", "jsonl.frames.zst", "lines batch=1000 | iterate", ("pzstd -p2",)),
    Job("BGZF", "jsonl.bgzf.gz", "lines batch=1000 | iterate", ("bgzip -@2",)),
    Job("chunks of English", "english", f"{TEXT} | chunks", **CHUNKERS),
    # text-splitter's time grows with the square of the number of paragraphs, so each size is another race.
    Job("chunks of an English book", "english-curly", f"{TEXT} | chunks", scale=BOOK, least=ONLY_LARGE, **CHUNKERS),
]

# For the page on text.
CHUNKS = [
    Job(name, input, f"{TEXT} | chunks", scale=scale, **CHUNKERS)
    for name, input, scale in [
        ("English, all ASCII", "english", 1 / 8),
        ("English, all ASCII", "english", BOOK),
        ("English on one line", "english-one-line", BOOK),
        ("Chinese", "chinese", 1),
        ("Chinese", "chinese", 1 / 8),
        ("Chinese", "chinese", BOOK),
    ]
]

# These run on clusters of local processes.
DASK = [
    Job("8 workers plan JSON", "json-records", f"json {SLOW_PLAN}", scale=2.5, **ON_DASK),
    Job("8 workers plan XML", "xml-records", f"xml {SLOW_PLAN}", scale=2.5, **ON_DASK),
    Job("8 workers plan CSV", "csv", f"csv {SLOW_PLAN}", scale=2.5, **ON_DASK),
    Job("8 workers plan CSV in batches", "csv", f"csv batch=1000 {SLOW_PLAN}", scale=2.5, **ON_DASK),
    Job("2 workers plan 1,000 blocks", "json-records", "json | dask_plan store=file blocks=1000 workers=2", **ON_DASK),
    Job(
        "2 workers, .xml.bz2 to Parquet",
        "xml-records.bz2",
        "| dask_partition to=parquet workers=2",
        scale=1 / 2,
        **ON_DASK,
    ),
    Job("2 workers map items", "json-records", "json | dask_map workers=2", scale=1 / 4, **ON_DASK),
    Job("2 workers map batches", "json-records", "json batch=1000 | dask_map workers=2", **ON_DASK),
]

# Jobs on files that have goals.
TOOLS = [
    Job("stream of gzip", "jsonl.gz", "json | stream", limits=("sirocco", "gzip -d")),
    Job("stream of zstd", "jsonl.zst", "json | stream", limits=("libzstd", "zstd -d")),
    Job("stream of bzip2", "jsonl.bz2", "json | stream", limits=("libbz2-rs", "bzip2 -d"), scale=1 / 16),
    Job("stream of xz", "jsonl.xz", "json | stream", limits=("liblzma", "xz -d"), scale=1 / 8),
    Job("iteration", "log", "lines | iterate", ("memchr", "bytes.splitlines"), ways=LIBRARIES),
    Job("lines to a folder", "log", "lines batch=150000 | write", ("GNU split -l",)),
    Job("CSV to a folder", "csv", "csv batch=120000 | write", ("xan split",)),
    Job("JSON to JSON Lines", "json-records", "json | print", ("DuckDB print",)),
    Job("merge of a folder", "log", "lines batch=150000 | merge", PARTS),
    Job("tar", "log", "segments size=16000 | join format=tar", ("tar -c",), scale=1 / 8),
    Job("zip", "log", "segments size=16000 | join format=zip", ("zip",), scale=1 / 16),
    Job("untar", "log.tar", "archive | extract", ("tar -x",)),
    Job("unzip", "log.zip", "archive | extract", ("unzip",), scale=1 / 8),
    Job("partition of CSV", "csv", f"{BY_STATE} from=csv", ("xan partition",)),
    Job("partition of JSON Lines", "jsonl", f"{BY_STATE} from=jsonl", ("DuckDB partition",)),
]

# Every other feature.
FEATURES = [
    Job("segments", "log", "segments size=4096 | split", ("step_by", "memoryview")),
    Job("delimiter", "log", "delimiter sequence='\n2024-' keep=trailing | split", ("memmem", "stringzilla")),
    Job("lines", "log", "lines | split", ("memchr", "stringzilla", "bytes.splitlines")),
    Job("lines, max_size", "log", "lines max_size=1MB | split", limits=READ),
    Job("text", "english", f"{TEXT} | split", limits=READ),
    Job("text with no spaces", "no-spaces", f"{TEXT} | split", limits=READ, scale=1 / 8),
    Job("text of one grapheme", "one-grapheme", f"{TEXT} oversize=allow | split", limits=READ, scale=1 / 8),
    Job("frames", "frames", "frames prefix=varint | split", ("a plain loop",)),
    Job("CSV", "csv", "csv | split", ("simd-csv", "csv.reader")),
    Job("CSV, parts", "csv", "csv parts=8 | split", limits=("simd-csv",)),
    Job("JSON", "json-records", "json | split", (*JSON, "msgspec.Raw")),
    Job("JSON, batch", "json-records", "json batch=1000 | split", limits=PARSE),
    Job("JSON, parts", "json-records", "json parts=8 | split", limits=PARSE),
    Job("JSON, filter", "json-records", """json path='$[?@.state=="NY"]' | split""", limits=PARSE),
    Job("JSON, path", "json-wrapped", "json path=$.orders | split", limits=PARSE),
    Job("JSON, envelope", "json-wrapped", "json path=$.orders envelope=true batch=1000 | split", limits=PARSE),
    Job("JSON Lines", "jsonl", "json | split", ("simdjson parse_many", "sonic-rs stream", "msgspec.Raw")),
    Job("JSON Lines of scalars", "jsonl-scalars", "json | split", ("sonic-rs stream", "msgspec.Raw"), scale=1 / 8),
    Job("XML", "xml-records", "xml | split", (*XML, "lxml")),
    Job("XML, envelope", "xml-records", "xml envelope=true batch=1000 | split", limits=("pugixml",)),
    Job("stream of JSON", "json-records", "json | stream", JSON, ways=LIBRARIES),
    Job("stream of a file, unmapped", "log", "lines | read map=false", limits=("read",)),
    Job("stream of a pipe", "log", "lines | read", limits=("read",), is_piped=True),
    Job("feeder of JSON", "json-records", "json | feed", JSON, ways=LIBRARIES),
    Job("async feeder of JSON", "json-records", "json | await", JSON, ways=("Rust", "Python")),
    Job("to_list", "log", "delimiter sequence='\n' | to_list", ("bytes.split",), ways=PYTHON),
    Job("plan", "json-records", "json | plan", limits=PARSE, ways=LIBRARIES),
    Job("planning JSON, 1 thread", "json-records", "json threads=1 | planning", limits=PARSE, ways=LIBRARIES),
    Job("planning XML, 1 thread", "xml-records", "xml threads=1 | planning", limits=("pugixml",), ways=LIBRARIES),
    Job("planning CSV, 1 thread", "csv", "csv threads=1 | planning", limits=("simd-csv",), ways=LIBRARIES),
    # Without `all` it reads 8 MiB, whatever the file's size.
    Job("inspect JSON", "json-wrapped", "| inspect", limits=PARSE, scale=1 / 32),
    Job("inspect all JSON", "json-wrapped", "| inspect all=true", limits=PARSE, least=ONLY_LARGE),
    Job("inspect XML", "xml-records", "| inspect", limits=("pugixml",), scale=1 / 32),
    Job("inspect CSV", "csv", "| inspect", limits=("simd-csv",), scale=1 / 32),
    Job("restore", "json-records", "json | restore", ("memcpy",), ways=LIBRARIES),
    Job("edited merge of JSON", "json-records", "json | edit", ways=LIBRARIES, scale=1 / 8),
    Job("edited merge of XML", "xml-records", "xml | edit", ways=LIBRARIES, scale=1 / 8),
    Job("restorer", "json-records", "json | restorer", ("write",), ways=LIBRARIES),
    Job("defragmenter", "json-records", "json | defragment", ("memcpy",), ways=LIBRARIES),
    Job("checkpoint", "json-records", "json | checkpoint", ("memcpy",), ways=LIBRARIES, scale=1 / 4),
    Job("reassembler", "log", "segments size=16384 | reassemble", ("write",), ways=LIBRARIES),
    Job("document merger", "json-records", "json | documents", limits=PARSE, ways=LIBRARIES, scale=1 / 8),
    Job("bin packer", "log", "lines | bin min_size=1MB max_size=2MB", ways=LIBRARIES, scale=1 / 8),
    Job("pack and unpack", "json-records", "json | pack", ways=LIBRARIES, scale=1 / 8),
    Job("segments to a folder", "log", "segments size=16000000 | write", ("GNU split -b",)),
    Job("lines to small files", "log", "lines batch=100 | write", ("GNU split -l",), scale=1 / 8),
    Job("merge of small files", "log", "lines batch=100 | merge", PARTS, scale=1 / 8),
    Job("merge of edited JSON", "json-records", "json batch=30000 | merge edited=true", limits=PARTS),
    Job("join of CSV files", "csv", "csv batch=120000 | join format=csv", ("xan cat",)),
    Job("compaction", "json-records", "json batch=30 | join format=json max_size=8MB", limits=PARTS, scale=1 / 8),
    Job("partition of XML", "xml-records", f"{BY_STATE} from=xml", limits=("pugixml",), scale=1 / 8),
    Job("partition through Grok", "log", f"| partition by=level=/level {GROK}", scale=1 / 8),
    Job("CSV to JSON Lines", "csv", "| convert to=jsonl", ("DuckDB to JSON Lines",), scale=1 / 4),
    Job("XML to JSON Lines", "xml-records", "| convert to=jsonl", limits=("pugixml",), scale=1 / 4),
    Job("JSON Lines to CSV", "jsonl", "| convert to=csv", ("DuckDB to CSV",), scale=1 / 4),
    Job("CSV to Avro", "csv", "| convert to=avro", scale=1 / 4),
    Job("JSON Lines to Avro", "jsonl", "| convert to=avro", scale=1 / 4),
    Job("CSV to Arrow", "csv", "| records", ("pyarrow.csv",), ways=LIBRARIES),
    Job(
        "select from JSON Lines",
        "jsonl",
        "| convert to=csv select=id select=state select=name=/customer/name",
        ("DuckDB select",),
        least=1000,
    ),
    Job("where on JSON Lines", "jsonl", """| convert to=jsonl "where=/state = 'NY'" """, ("DuckDB where",)),
    Job(
        "rows with a parent's field",
        "json-records",
        "| convert path=$[*].items[*] to=csv select=../id select=sku",
        scale=1 / 4,
        least=1000,
    ),
]


def each(inputs: str, name: str, description: str, *yardsticks: tuple[str, ...], **rest: object) -> list[Job]:
    at_hand = [input for input in inputs.split() if REAL or input not in REAL_FILES]
    return [Job(name, input, description, *yardsticks, **{"ways": THREADS} | rest) for input in at_hand]


JSON_INPUTS = "json-records json-small json-numbers json-pretty json-deep json-not-ascii"
JSON_INPUTS += " twitter citm_catalog canada earthquakes"
XML_INPUTS = "xml-records xml-attrs xml-text xml-namespaces xml-not-ascii xml-cdata discogs aawiki"
FROM_A_FILE = {"limits": ("read",), "ways": (*THREADS, "command, 1 thread", "command")}

# The plain splits and merges that have goals, on many inputs.
SPLITTING = [
    *each("log short-lines csv", "lines", "lines | split", ("memchr",), READ),
    *each("log", "delimiter", "delimiter sequence='\n2024-' keep=trailing | split", ("memmem",), READ),
    *each("log", "delimiter ' ERROR '", "delimiter sequence=' ERROR ' keep=trailing | split", ("memmem",), READ),
    *each("log", "delimiter 'req=abc'", "delimiter sequence=req=abc keep=trailing | split", ("memmem",), READ),
    *each("csv csv-quoted csv-crlf birdstrikes", "CSV", "csv | split", ("simd-csv",)),
    *each(JSON_INPUTS, "JSON", "json | split", JSON),
    *each(JSON_INPUTS, "JSON beside On-Demand", "json | split", ("simdjson On-Demand",)),
    *each(JSON_INPUTS, "JSON file beside On-Demand", "json | read", ("simdjson On-Demand",), ways=THREADS[:1]),
    *each(JSON_INPUTS, "JSON, not validated", "json validate=false | split", ("sonic-rs unchecked",), ways=THREADS[:1]),
    *each("json-records twitter", "JSON from a file", "json | read", **FROM_A_FILE),
    *each("xml-records discogs", "XML from a file", "xml | read", **FROM_A_FILE),
    *each("csv birdstrikes", "CSV from a file", "csv | read", **FROM_A_FILE),
    *each(XML_INPUTS, "XML", "xml | split", (*XML, "expat"), scale=1 / 2),
    *each("log short-lines", "Python lines", "lines | split", ("stringzilla",), ways=PYTHON),
    *each("json-records json-small json-pretty twitter", "Python JSON", "json | split", ("msgspec.Raw",), ways=PYTHON),
    *each("xml-records xml-attrs xml-text", "Python XML", "xml | split", ("lxml",), ways=PYTHON, scale=1 / 4),
    *each("short-lines", "iteration", "lines | iterate", ("bytes.splitlines",), ways=PYTHON, scale=1 / 4),
    *each("short-lines", "lines to a folder", "lines batch=2000000 | write", ("GNU split -l",), ways=COMMAND),
    *each("short-lines", "merge of a folder", "lines batch=2000000 | merge", PARTS, ways=COMMAND),
    *each("json-small", "JSON to JSON Lines", "json | print", ("DuckDB print",), ways=COMMAND),
    *each("json-pretty", "JSON to JSON Lines", "json | print", ("DuckDB print, compacting",), ways=COMMAND),
    *each("csv-quoted", "partition of CSV", f"{BY_STATE} from=csv", limits=("xan partition",), ways=COMMAND),
    *(
        Job(f"items of {name}", input, f"{splitter} | items", peers, ways=("Rust",), scale=0)
        for name, input, splitter, peers in [
            ("lines", "log", "lines", ("memchr",)),
            ("a delimiter", "log", "delimiter sequence='\n2024-' keep=trailing", ("memmem",)),
            ("CSV", "csv", "csv", ("simd-csv",)),
            ("JSON", "json-records", "json", JSON),
            ("XML", "xml-records", "xml", XML),
        ]
    ),
    # Here the input only sets the number of fragments, which are shuffled within windows.
    *(
        Job(
            f"{order}, threads={threads}",
            "log",
            f"| race threads={threads} window={window}",
            ("DashMap",),
            ways=("push", "push_many"),
            scale=1 / 2,
        )
        for order, window in [("shuffled", 1 << 40), ("nearly ordered", 4096)]
        for threads in (1, 2)
    ),
]


def options(input: str, plain: str, *added: str | tuple[str, str], scale: float = 1 / 4) -> list[Job]:
    """The job `plain` with each option in place of its `{}`. An option may come with its reason for being slow."""
    subject = " ".join(word for word in plain.split() if word not in ("{}", "|", "split"))
    pairs = [(option, "") if isinstance(option, str) else option for option in added]
    rest = {"ways": ("Rust", "command"), "scale": scale, "without": plain.replace("{}", "")}
    return [Job(f"{subject}: {one}", input, plain.replace("{}", one), reason=why, **rest) for one, why in pairs]


BATCHES = ("batch=100", "max_size=1MB")
COMPRESSING = "Compressing is nearly all of the work."
PATHS = [
    *options(
        "json-records",
        "json {} | split",
        *("path=$[*].customer", "path=$[*].customer.name", "path=$[*].items[*]", "path=$[*].items[*].sku"),
        *("path=$..price", """path='$..["name","note"]'""", """path='$[?@.state=="NY"]'"""),
        "path=$[*].items[?@.price>50]",
        scale=1,
    ),
    *options("jsonl", "json {} | split", "path=$.items", "path=$.customer.name", scale=1),
]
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
    *options("json-records", "json {} | split", "allow_nan=true", "validate=false", *BATCHES),
    *options("json-wrapped", "json path=$.orders {} | split", ("envelope=true", "The source is read twice.")),
    *options("jsonl", "json {} | split", "multiple=true", *BATCHES),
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

# Speed must hold, and memory stay flat, on ten times the input. These peers build no tree of it.
HUGE = [
    Job("split JSON", "json-records", "json | stream", ("sonic-rs",), ways=("Rust",), scale=10),
    Job("split XML", "xml-records", "xml | stream", ("quick-xml",), ways=("Rust",), scale=10),
    Job("split CSV", "csv", "csv | stream", ("simd-csv",), ways=("Rust",), scale=10),
    Job("map of one field", "json-records", SET_NAME, ways=("Python", "command"), scale=10),
    Job("CSV to Parquet", "csv", "| convert to=parquet", ("Polars",), ways=COMMAND, scale=10),
]

MATRIX = WHOLE + TOOLS + FEATURES
# The goals come first. `small` has its jobs at the small sizes.
AREAS = {
    "whole": WHOLE + CHUNKS,
    "splitting": SPLITTING,
    "tools": TOOLS,
    "options": PATHS + OPTIONS,
    "dask": DASK,
    "features": FEATURES,
    "small": MATRIX,
    "huge": HUGE,
}
