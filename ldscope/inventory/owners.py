"""Which package put a file there: pip, conda, dpkg or rpm."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Literal

from packaging.utils import canonicalize_name

from ldscope.formats import package_records as records
from ldscope.formats.package_records import CondaRecord, RecordedFile
from ldscope.formats.sources import lines
from ldscope.machine.files import Files
from ldscope.machine.machine import Machine

if TYPE_CHECKING:
    from packaging.requirements import Requirement

DPKG = "/var/lib/dpkg"
RPM_DATABASES = ("/var/lib/rpm", "/usr/lib/sysimage/rpm")
DEBIAN_SITE = "/usr/lib/python3/dist-packages/"
SYSTEM_PLACES = ("/usr/", "/lib", "/opt/", "/bin/", "/sbin/")


@dataclass(frozen=True)
class Owner:
    """The package that installed a file."""

    manager: Literal["pip", "conda", "dpkg", "rpm"]
    name: str
    version: str

    def __str__(self) -> str:
        return f"{self.manager} {self.name}"


@dataclass(frozen=True)
class Distribution:
    """An installed wheel."""

    name: str
    version: str
    record_folder: str

    @property
    def owner(self) -> Owner:
        return Owner("pip", self.name, self.version)

    def _path(self, files: Files, name: str) -> str:
        return files.path_style.join(self.record_folder, name)

    def binaries(self, files: Files) -> dict[str, RecordedFile]:
        return files.parsed(self._path(files, "RECORD"), records.wheel_record)

    def requirements(self, files: Files) -> list[Requirement]:
        """Those of its extras too. A line that pip could not read either is left out."""
        # This import takes 10 ms, and most checks never need it.
        from packaging.requirements import InvalidRequirement, Requirement

        found = []
        for line in files.parsed(self._path(files, "METADATA"), records.wheel_requirements):
            with suppress(InvalidRequirement):
                found.append(Requirement(line))
        return found

    def installer(self, files: Files) -> str:
        return "".join(files.parsed(self._path(files, "INSTALLER"), lines)[:1])

    def is_repackaged(self, files: Files) -> bool:
        """conda and Debian strip, patch and split a wheel's files, and keep its old record."""
        return self.record_folder.startswith(DEBIAN_SITE) or self.installer(files) == "conda"


Claim = tuple[Distribution, RecordedFile]


def distributions(files: Files, site: str) -> list[Distribution]:
    def read() -> Iterator[Distribution]:
        for folder in files.listing(site).names:
            if match := re.fullmatch(r"(.+?)-([0-9][^-]*).*\.(?:dist|egg)-info", folder):
                name = canonicalize_name(match[1])
                yield Distribution(name, match[2], files.path_style.join(site, folder))

    return files.remember(("distributions", site), lambda: list(read()))


def distribution_named(files: Files, site: str, name: str) -> Distribution | None:
    wanted = canonicalize_name(name)
    return next((found for found in distributions(files, site) if found.name == wanted), None)


def conda_records(files: Files, prefix: str, pattern: str = "*") -> list[CondaRecord]:
    paths = files.glob(prefix, f"conda-meta/{pattern}.json")
    return [record for path in paths if (record := files.parsed(path, records.conda_record))]


def claims(files: Files, path: str) -> list[Claim]:
    """The wheels whose RECORD lists a file. Those whose recorded size is the file's come first."""
    path_style, size = files.path_style, files.node(path).size
    for site in path_style.ancestors(path):
        if found := _claims_to(files, site, path_style.below(site, path) or ""):
            return sorted(found, key=lambda claim: claim[1].size != size)
    return []


def _claims_to(files: Files, site: str, name: str) -> list[Claim]:
    """`name` is relative to the site folder, as it is in a RECORD."""

    def index() -> dict[str, list[Claim]]:
        by_name: dict[str, list[Claim]] = {}
        for distribution in distributions(files, site):
            for each, recorded in distribution.binaries(files).items():
                by_name.setdefault(files.path_style.key(each), []).append((distribution, recorded))
        return by_name

    if not distributions(files, site):
        return []
    return files.remember(("records", site), index).get(files.path_style.key(name), [])


def _claims_beside_site(machine: Machine, path: str) -> Iterator[Claim]:
    """Intel's wheels, such as mkl, put their libraries in the environment's own lib folder."""
    files, below = machine.files, machine.path_style.below
    if not below(files.real(machine.python.prefix), path):
        return
    for site in map(files.real, machine.python.import_path):
        for steps, folder in enumerate(islice(machine.path_style.ancestors(site), 3), start=1):
            if name := below(folder, path):
                yield from _claims_to(files, site, "../" * steps + name)


def recorded_path(files: Files, path: str) -> str:
    """The path under which records list a file: its link, if it was installed as one."""
    link, real = files.locate(path), files.real(path)
    return link if link != real and claims(files, link) else real


def owner_of(machine: Machine, path: str) -> Owner | None:
    """The owner of the file that `path` leads to, or else of the link itself."""
    files = machine.files
    if machine.is_placeholder(path):
        return None
    for candidate in dict.fromkeys([files.real(path), files.locate(path)]):
        if owner := owner_of_entry(machine, candidate):
            return owner
    return None


def owner_of_entry(machine: Machine, path: str) -> Owner | None:
    def look_up() -> Owner | None:
        with machine.unknowns.skipping("the owners of some files"):
            wheels = claims(machine.files, path) or _claims_beside_site(machine, path)
            for distribution, _ in wheels:
                if not distribution.is_repackaged(machine.files):
                    return distribution.owner
            return _conda_owner(machine.files, path) or _system_owner(machine, path)
        return None

    return machine.files.remember(("owner", path), look_up)


def _conda_files(files: Files, prefix: str) -> dict[str, CondaRecord]:
    found = conda_records(files, prefix)
    return {files.path_style.key(name): record for record in found for name in record.binaries}


def _conda_owner(files: Files, path: str) -> Owner | None:
    path_style = files.path_style
    for prefix in path_style.ancestors(path):
        if files.is_folder(path_style.join(prefix, "conda-meta")):
            by_path = files.remember(("conda files", prefix), partial(_conda_files, files, prefix))
            record = by_path.get(path_style.key(path_style.below(prefix, path) or ""))
        else:
            record = files.parsed(path_style.join(prefix, "info/index.json"), records.conda_record)
        if record:
            return Owner("conda", record.name, record.version)
    return None


def _system_owner(machine: Machine, path: str) -> Owner | None:
    files = machine.files
    if machine.system != "linux" or not path.startswith(SYSTEM_PLACES):
        return None
    # With a merged /usr, packages still record /lib.
    spellings = {path, path.removeprefix("/usr")}
    for name in _likeliest_lists(files, path.rpartition("/")[2]):
        if spellings & files.parsed(f"{DPKG}/info/{name}", records.dpkg_libraries):
            package = name.removesuffix(".list").partition(":")[0]
            versions = files.parsed(f"{DPKG}/status", records.dpkg_versions)
            return Owner("dpkg", package, versions.get(package, ""))
    if any(files.listing(database).files for database in RPM_DATABASES):
        found = machine.host.rpm_owner(path)
        return Owner("rpm", *found) if found else None
    return None


def dpkg_lists(files: Files) -> list[str]:
    """The name of each package's list of files."""
    return files.remember(
        "dpkg lists",
        lambda: [n for n in files.listing(f"{DPKG}/info").files if n.endswith(".list")],
    )


def _likeliest_lists(files: Files, library: str) -> Iterator[str]:
    """Most packages are named after their library, and those come first."""
    names = dpkg_lists(files)
    stem = re.split(r"[.-]", library)[0].replace("_", "-").removeprefix("lib")
    starts = ("libc6:", f"lib{stem}", stem)
    yield from (name for start in starts for name in names if name.startswith(start))
    yield from (name for name in names if not name.startswith(starts))
