"""From a name that the user gave to the package or file that it means."""

from __future__ import annotations

from ldscope.errors import LdscopeError, NotRecorded
from ldscope.frameworks.imports.finder import editable_install
from ldscope.frameworks.imports.installed import emptied_package
from ldscope.frameworks.package import Package
from ldscope.frameworks.plain_file import PlainFile
from ldscope.frameworks.reading import extension
from ldscope.frameworks.registry import FRAMEWORKS, framework_named, owning_package
from ldscope.frameworks.target import Target
from ldscope.machine.disk import Kind
from ldscope.machine.machine import Machine
from ldscope.words import join_words


def locate(machine: Machine, name: str) -> str | None:
    """The folder, or the lone module's file, that `import name` would find."""
    files, relative = machine.files, name.replace(".", "/")
    if not all(part.isidentifier() for part in name.split(".")):
        return None
    for site in machine.python.import_path:
        folder = machine.path_style.join(site, relative)
        source = files.node(machine.path_style.join(folder, "__init__.py"))
        if source.kind is Kind.FILE or source.is_dangling:
            return folder
        if source.kind is Kind.DENIED and (files.is_folder(folder) or site.endswith("-packages")):
            denied = folder if files.is_folder(folder) else site
            raise LdscopeError("unreadable", f"{denied} cannot be read: permission denied")
        # What an uninstalled framework leaves behind is no namespace package.
        if framework_named(name):
            continue
        if path := extension(machine, site, relative):
            return path
        if files.is_file(f"{folder}.py"):
            return f"{folder}.py"
        if files.is_folder(folder):
            return folder
    if folder_of_source := editable_install(machine, name):
        return folder_of_source
    # The installer still lists an emptied package, so it is broken rather than absent.
    emptied = emptied_package(machine, name)
    return emptied.folder if emptied else None


def installed_frameworks(machine: Machine) -> list[str]:
    found, unknown = [], []
    for name in (framework.import_name for framework in FRAMEWORKS):
        try:
            if locate(machine, name):
                found.append(name)
        except NotRecorded:
            unknown.append(name)
    if unknown:
        machine.unknowns.note(f"whether {join_words(unknown, 'or')} is installed")
    return found


def supplier_of(machine: Machine, module: str) -> str | None:
    """The installed framework that supplies a module under another name, as for `numba.cuda`."""
    owner = owning_package(module)
    with machine.unknowns.skipping(f"whether {owner} is installed"):
        if owner != module.partition(".")[0] and locate(machine, owner):
            return owner
    return None


def find_target(machine: Machine, name: str) -> Target:
    name = supplier_of(machine, name) or name
    if place := locate(machine, name):
        _refuse_dangling_install(machine, place)
        if framework := framework_named(name):
            return framework.inspect(machine, place)
        package = Package.inspect(machine, name, place)
        # cupyx comes in CuPy's wheel, and only CuPy's own code makes its binaries load.
        for sister in sorted(package.installed_with()):
            if (framework := framework_named(sister)) and (folder := locate(machine, sister)):
                return framework.inspect(machine, folder)
        return package
    node = machine.files.node(name)
    if node.kind is Kind.FILE:
        return PlainFile.inspect(machine, name)
    if node.kind is Kind.DENIED:
        raise LdscopeError("unreadable", f"{name} cannot be read: permission denied")
    if name.isidentifier():
        raise LdscopeError("no-target", f"{name} is not installed for {machine.python.executable}")
    parent, _, last = name.rpartition(".")
    if last.isidentifier() and locate(machine, parent):
        message = f"{parent} has no file for a module named {last}; name {parent} instead"
        raise LdscopeError("no-target", message)
    raise LdscopeError("no-target", f"{name} is neither a file nor an installed package")


def _refuse_dangling_install(machine: Machine, place: str) -> None:
    """Python imports such a folder as an empty package, so nothing in it would be seen to fail."""
    if machine.files.is_folder(place):
        source = machine.path_style.join(place, "__init__.py")
        if (node := machine.files.node(source)).is_dangling:
            raise LdscopeError(
                "bad-target",
                f"{source} is a link to {node.links[-1]}, which does not exist. Reinstall the "
                "package: the installer's cache may have been cleaned, or is not mounted here",
            )
