"""Format 2, field by field. These names are the format: renaming one needs a new version.

A field with a default is left out of the file when it has that value, and a field that this
release does not know is ignored. So a new kind of fact is a new field with a default.
"""

from types import MappingProxyType

# Before Python 3.11, only typing's own generics let a record refer to itself by name.
from typing import Any, Literal, Mapping, NamedTuple, NewType, Optional, Tuple, Union  # noqa: UP035

Term = NewType("Term", str)
"""A name that ldscope or a library's author chose. Redaction rewrites every plain `str`."""
Key = NewType("Key", str)
"""An identifier in a source file. Redaction rewrites it only if it is plainly a person's name."""

NOTHING: Mapping[Any, Any] = MappingProxyType({})
Strings = tuple[str, ...]
Numbers = tuple[int, ...]


class Windows(NamedTuple):
    windows_folder: str
    known_dlls: Strings
    safe_search: bool
    is_packaged: bool
    dll_folders: Optional[Strings]


class Python(NamedTuple):
    executable: str
    version: Numbers
    prefix: str
    base_prefix: str
    import_path: Strings
    image: Optional[str] = None
    windows: Optional[Windows] = None
    address_space_limit: Optional[int] = None
    has_avx: Optional[bool] = None
    extension_suffixes: tuple[Term, ...] = ()


EntryKind = Literal["file", "folder", "link", "special", "absent", "denied", "loop", "not-a-folder"]
EntryRow = tuple[EntryKind, Optional[int], int, str]
"""The kind, a number that hard links share, the size, and a link's target."""


class Folder(NamedTuple):
    files: Strings = ()
    folders: Strings = ()
    links: Strings = ()
    denied: bool = False
    complete: bool = False
    """Whether no name was left out."""
    globs: Strings = ()
    """The patterns that were looked for here."""


class Table(NamedTuple):
    """The answers to the names that were looked up in a source file."""

    values: Mapping[Key, Union[bool, int, str, Strings, None]] = NOTHING
    tables: Mapping[Key, "Table"] = NOTHING
    covers: tuple[Key, ...] = ()
    """Globs. A name that matches one and is not above was not in the file."""
    is_empty: bool = False


class CondaPackage(NamedTuple):
    name: str
    version: str
    depends: Strings = ()
    binaries: Strings = ()
    unpacked_in: Optional[str] = None


class ImportStep(NamedTuple):
    candidates: tuple[
        tuple[
            Literal[
                "extension",
                "ctypes",
                "dlopen",
                "find",
                "pathfinder",
                "framework",
                "dll-folder",
                "path-entry",
            ],
            str,
            bool,
        ],
        ...,
    ]
    """Alternatives, as rows of how it is asked for, its name, and whether its scope is global."""
    level: Literal["required", "on-use", "expected", "optional", "swallowed", "replaced"]
    asker: str


class ImportPlan(NamedTuple):
    steps: tuple[ImportStep, ...] = ()
    gaps: Strings = ()
    caveats: Strings = ()
    unsure: Strings = ()


class Texts(NamedTuple):
    """For each kind of text file, the facts by path. text_facts.py says what is kept."""

    ld_cache: Mapping[str, tuple[tuple[str, str, int, Optional[str], int], ...]] = NOTHING
    """Rows of name, path, flags, hwcaps folder and legacy hwcap."""
    preloads: Mapping[str, Strings] = NOTHING
    defines: Mapping[str, Table] = NOTHING
    constants: Mapping[str, Table] = NOTHING
    words: Mapping[str, Table] = NOTHING
    library_pairs: Mapping[str, tuple[tuple[str, str], ...]] = NOTHING
    settings: Mapping[str, tuple[tuple[int, str], ...]] = NOTHING
    mounts: Mapping[str, Mapping[str, bool]] = NOTHING
    kernel_driver: Mapping[str, Optional[Term]] = NOTHING
    lines: Mapping[str, Strings] = NOTHING
    wheel_record: Mapping[str, Mapping[str, tuple[Optional[Term], Optional[int]]]] = NOTHING
    digest: Mapping[str, Term] = NOTHING
    requirements: Mapping[str, Strings] = NOTHING
    wheel_depends: Mapping[str, Strings] = NOTHING
    conda_record: Mapping[str, Optional[CondaPackage]] = NOTHING
    conda_depends: Mapping[str, Strings] = NOTHING
    dpkg_files: Mapping[str, Strings] = NOTHING
    dpkg_versions: Mapping[str, Mapping[str, str]] = NOTHING
    os_release: Mapping[str, Mapping[str, str]] = NOTHING
    import_plan: Mapping[str, ImportPlan] = NOTHING
    """What importing a package loads, by the path of its first source file."""


ImportRow = tuple[int, Optional[str], Optional[Term], bool, Optional[bool]]
"""A symbol's index, its library, its version, and whether it is weak. The last is, for ELF,
whether it is only ever called (null if nothing refers to it), and for PE, whether it is linked
rather than delay-loaded."""


class ElfFacts(NamedTuple):
    ident: Numbers
    kind: Term
    machine: int
    flags: int
    flags_1: int
    static_tls_size: int
    little_endian: bool
    header_version_is_current: bool
    has_standard_segment_size: bool
    has_loadable_segments: bool
    is_dynamic: bool
    wants_executable_stack: bool
    has_symbol_versions: bool
    binds_now: bool
    is_symbolic: bool
    interpreter: Optional[str] = None
    rpath: Optional[str] = None
    runpath: Optional[str] = None
    defined_versions: tuple[Term, ...] = ()
    version_names: tuple[tuple[int, Term], ...] = ()
    version_needs: tuple[tuple[int, str, Term, bool], ...] = ()
    """Rows of version index, library, version, and whether it is weak."""
    copied: tuple[ImportRow, ...] = ()
    exports: tuple[tuple[int, int, int, int], ...] = ()
    """Rows of symbol index, binding, visibility and version index."""
    filtees: tuple[tuple[str, bool], ...] = ()
    """Rows of a filtee's name, and whether it is required."""


class PeFacts(NamedTuple):
    dependent_load_flags: int
    linker_version: Numbers = ()
    stated_version: Numbers = ()
    api_sets: Mapping[str, Mapping[str, str]] = NOTHING
    exports: Numbers = ()
    forwarders: tuple[tuple[int, Term, str], ...] = ()
    """Rows of symbol index, and the name and library to which it is forwarded."""


DefectName = Literal[
    "empty",
    "not-a-binary",
    "folder",
    "special",
    "unreadable",
    "cut-in-headers",
    "cut-in-segment",
    "malformed",
]


class BinaryFacts(NamedTuple):
    paths: Strings
    format: Literal["elf", "pe", "macho", "unknown"]
    size: int
    cpu: Term
    bits: int
    is_program: bool
    defect: Optional[DefectName] = None
    soname: Optional[str] = None
    needed: Strings = ()
    imports: tuple[ImportRow, ...] = ()
    elf: Optional[ElfFacts] = None
    pe: Optional[PeFacts] = None
    strings: Mapping[Term, Strings] = NOTHING
    """By the name of the search."""
    exports_starting: Mapping[Term, tuple[Term, ...]] = NOTHING
    """Every export that starts with the key."""
    returned_constant: Mapping[Term, Optional[int]] = NOTHING
    """This and the next two are by function."""
    possible_results: Mapping[Term, Numbers] = NOTHING
    string_returned_by: Mapping[Term, Optional[str]] = NOTHING


class Loader(NamedTuple):
    default_folders: Strings
    subfolders: Strings
    lib_token: str
    platform_token: Optional[str]


class StandIn(NamedTuple):
    needed: Tuple[Union[str, "StandIn"], ...] = ()  # noqa: UP006
    rpath: Optional[str] = None
    runpath: Optional[str] = None
    skips_default_folders: bool = False


class Step(NamedTuple):
    do: Term
    """`open`, `call`, `resolve`, `execute`, `set-path`, `add-dll-folder` or `set-dll-folder`."""
    subject: Union[str, StandIn]
    """The library, the target of `execute`, the new PATH, or the folder."""
    flags: int = 0
    caller: Optional[StandIn] = None
    watch: Strings = ()
    symbols: tuple[Term, ...] = ()
    """The function of `call`, or the symbols of `resolve`."""
    style: Optional[Term] = None
    """The shape of a called function, or the stage of `execute`, such as `import`."""
    selectors: Numbers = ()


class Reply(NamedTuple):
    status: Literal["ok", "failed", "crashed", "timeout", "skipped"]
    error: Optional[str] = None
    code: int = 0
    paths: Mapping[str, str] = NOTHING
    values: Numbers = ()


class Run(NamedTuple):
    variables: Mapping[Term, Optional[str]]
    """Those that steer the loader. The replies hold only for these values."""
    steps: tuple[Step, ...]
    replies: tuple[Reply, ...]


class Trace(NamedTuple):
    variables: Mapping[Term, Optional[str]]
    reply: Reply


class Host(NamedTuple):
    loaders: Mapping[str, Optional[Loader]] = NOTHING
    rpm: Mapping[str, Optional[tuple[str, str]]] = NOTHING
    traces: Mapping[str, Trace] = NOTHING
    runs: tuple[Run, ...] = ()


class Asker(NamedTuple):
    module: Optional[str] = None
    imports: Strings = ()


class Event(NamedTuple):
    """A call to the loader, or an edit of its search, in a traced process."""

    do: Literal[
        "load",
        "search",
        "call",
        "add-dll-folder",
        "remove-dll-folder",
        "set-dll-folder",
        "set-path",
    ]
    subject: str
    fate: Literal["fatal", "suspect", "ended-child", "tolerated", "loaded"] = "loaded"
    via: Literal["import", "ctypes", "native"] = "native"
    caller: Optional[str] = None
    global_scope: bool = False
    lazy: bool = False
    flags: Optional[int] = None
    files: tuple[tuple[str, str], ...] = ()
    error: Optional[str] = None
    asker: Asker = Asker()
    unloaded: Strings = ()


class TracedProcess(NamedTuple):
    program: str
    variables: Mapping[Term, str]
    start: Event
    events: tuple[Event, ...] = ()
    cwd: Optional[str] = None
    python: Optional[Python] = None
    own_variables: tuple[Term, ...] = ()
    copies: int = 1


class Command(NamedTuple):
    """A traced command. Its arguments, and the text of its exception, are never kept."""

    status: int
    processes: tuple[TracedProcess, ...]
    process_count: int
    library_count: int
    topic: Literal["loader", "gpu", "other", "silent"] = "silent"
    exception_type: Optional[str] = None
    raised_by: Asker = Asker()
    was_interrupted: bool = False
    gaps: Strings = ()


class Wrapper(NamedTuple):
    path: str
    variables: tuple[Term, ...]


class Package(NamedTuple):
    name: str
    version: str
    modules: Strings


class Report(NamedTuple):
    recorded_at: Term
    system: Literal["linux", "windows"]
    shell: Literal["sh", "csh", "fish", "cmd", "powershell"]
    cwd: str
    targets: Strings
    imported: bool
    python: Python
    mapped: Strings
    variables: Mapping[Term, str]
    variables_covered: tuple[Term, ...]
    """Globs. A variable that matches one and is not above was not set."""
    variables_left_out: int
    folders: Strings
    names: Strings
    entries: Mapping[str, EntryRow]
    listings: Mapping[str, Folder]
    writable: Mapping[str, bool]
    texts: Texts
    symbols: tuple[Term, ...]
    binaries: tuple[BinaryFacts, ...]
    host: Host
    placeholders: tuple[Term, ...] = ()
    command: Optional[Command] = None
    """That of `ldscope run`."""
    traced_imports: Mapping[str, Command] = NOTHING
    """The real imports that went wrong, by their targets' names joined with commas."""
    preloads: Mapping[str, Strings] = NOTHING
    wrapper: Optional[Wrapper] = None
    packages: Optional[tuple[Package, ...]] = None
    """Those that link to a framework or a GPU library. None if they were not looked for."""
