"""Runs the steps on standard input against the real loader, and prints one reply for each."""

import ctypes
import json
import os
import sys

MYPY = False
if MYPY:
    from typing import Any


class LinkMap(ctypes.Structure):
    _fields_ = (("base", ctypes.c_size_t), ("name", ctypes.c_char_p))


class DlInfo(ctypes.Structure):
    _fields_ = (("file", ctypes.c_char_p), ("rest", ctypes.c_void_p * 3))


class Glibc(object):
    RTLD_LAZY_NOLOAD = 5
    SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p, ctypes.c_int, ctypes.c_void_p)

    def __init__(self):
        # type: () -> None
        libc = self.libc = ctypes.CDLL(None)
        libc.dlopen.restype = libc.dlsym.restype = ctypes.c_void_p
        libc.dlsym.argtypes = (ctypes.c_void_p, ctypes.c_char_p)
        libc.dladdr.argtypes = (ctypes.c_void_p, ctypes.c_void_p)
        libc.dlerror.restype = ctypes.c_char_p
        # No core file if a library crashes, and no life after ldscope's.
        libc.setrlimit(4, (ctypes.c_ulong * 2)(0, 0))
        libc.prctl(1, 9)

    def open(self, step):
        # type: (Any) -> Any
        name = step["name"].encode("latin-1")
        if not step["caller"]:
            return self.libc.dlopen(name, step["flags"])
        caller = self.libc.dlopen(step["caller"].encode("latin-1"), 1)
        if not caller:
            raise RuntimeError(self.error()["error"])
        relay = self.SIGNATURE(LinkMap.from_address(caller).base + step["relay"])
        return relay(name, step["flags"], ctypes.cast(self.libc.dlopen, ctypes.c_void_p))

    def error(self):
        # type: () -> Any
        return {"error": (self.libc.dlerror() or b"").decode("latin-1")}

    def already_open(self, name):
        # type: (str) -> Any
        return self.libc.dlopen(name.encode("latin-1"), self.RTLD_LAZY_NOLOAD)

    def path(self, handle):
        # type: (int) -> Any
        return LinkMap.from_address(handle).name.decode("latin-1")

    def symbol(self, handle, name):
        # type: (int, str) -> Any
        return self.libc.dlsym(handle, name.encode("latin-1"))

    def path_at(self, address):
        # type: (int) -> Any
        info = DlInfo()
        self.libc.dladdr(address, ctypes.byref(info))
        return (info.file or b"").decode("latin-1")


class Probe(object):
    def __init__(self, loader):
        # type: (Any) -> None
        self.loader = loader
        self.handles = {}  # type: Any

    def open(self, step):
        # type: (Any) -> Any
        handle = self.loader.open(step)
        if not handle:
            return dict(self.loader.error(), status="failed")
        handles = dict((name, self.loader.already_open(name)) for name in step["watch"])
        handles[step["name"]] = handle
        handles = dict(item for item in handles.items() if item[1])
        self.handles.update(handles)
        paths = dict((name, self.loader.path(handles[name])) for name in handles)
        return {"status": "ok", "paths": paths}

    def call(self, step):
        # type: (Any) -> Any
        handle = self.handles.get(step["library"])
        address = handle and self.loader.symbol(handle, step["function"])
        if not address:
            return {"status": "skipped"}
        style, code = step["style"], 0
        function = ctypes.CFUNCTYPE(ctypes.c_int)(address)
        cells = [ctypes.c_int(-1) for _ in range({"property": 3, "pair": 2}.get(style, 1))]
        if style == "result":
            cells[0].value = function()
        elif style == "status":
            code = function(0)
        elif style == "property":
            for kind, cell in enumerate(cells):
                code = code or function(kind, ctypes.byref(cell))
        else:
            code = function(*map(ctypes.byref, cells))
        return {"status": "ok", "code": code, "values": [cell.value for cell in cells]}

    def resolve(self, step):
        # type: (Any) -> Any
        handle = self.handles.get(step["library"])
        if not handle:
            return {"status": "skipped"}
        addresses = [(name, self.loader.symbol(handle, name)) for name in step["symbols"]]
        paths = dict((name, self.loader.path_at(at)) for name, at in addresses if at)
        return {"status": "ok", "paths": paths}


def say(reply):
    # type: (Any) -> None
    os.write(1, ("\n@ldscope " + json.dumps(reply) + "\n").encode("ascii"))


def main():
    # type: () -> None
    steps = json.loads(sys.stdin.readline())
    probe = Probe(Glibc())
    say({"status": "ready"})
    for step in steps:
        try:
            say(getattr(probe, step["do"])(step))
        except RuntimeError as error:
            say({"status": "unavailable", "error": error.args[0]})
    # Exit handlers of half-used GPU libraries can hang or crash.
    os._exit(0)


main()
