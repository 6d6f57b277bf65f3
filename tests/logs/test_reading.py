"""What a log means, however it was pasted."""

import html
import json
import textwrap
import unicodedata
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ldscope import Code, triage
from ldscope.errors import LdscopeError
from ldscope.frameworks.registry import FRAMEWORKS
from ldscope.logs import scanning
from ldscope.logs.catalogue import MESSAGES
from ldscope.logs.context import Context
from ldscope.logs.template import aligned_pieces
from ldscope.render.triage import markdown_reply
from tests.fixtures.logs import ABSENT, NOISE, SAMPLES

SLOTS = {
    "lib": "libcufft.so.10",
    "other": "libcurand.so.10",
    "module": "ext",
    "symbol": "f",
    "tag": "V2",
    "word": "thing",
    "version": "2.7.0",
    "have": "2.8.0",
    "n": "126",
    "m": "9.3",
    "triple": "8, 0, 1",
    "built": "8, 3, 2",
    "text": "Win32",
}


def wrapped(text, width):
    lines = text.split("\n")
    return [line[at : at + width] for line in lines for at in range(0, len(line), width)]


def boxed(text):
    rows = (row for line in text.split("\n") for row in textwrap.wrap(line, 60))
    return "\n".join(f"│ {row:60} │" for row in rows)


PASTES = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "utf-8 mark": lambda text: text.encode("utf-8-sig"),
    "code page": lambda text: text.encode("cp850"),
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
    "colour": lambda text: text.replace(": ", "\x1b[0m: \x1b[1;31m"),
    "curly": lambda text: text.replace("'", "\u2019").replace('"', "\u201d"),
    "markdown": lambda text: textwrap.indent(text.replace("_", "\\_"), "> "),
    "html": html.escape,
    "json": lambda text: json.dumps({"log": text}),
    "wrapped": lambda text: "\n".join(wrapped(text, 80)),
    "ranks": lambda text: "\n".join(f"web-1  | [rank3]: {row}" for row in wrapped(text, 47)),
    "box": boxed,
}


def gist(log):
    return [
        (found.severity, found.suspects, found.libraries, found.summary)
        for found in triage(log).findings
    ]


@pytest.mark.parametrize(("log", "code", "libraries"), SAMPLES)
def test_one_fault_is_one_finding_beside_noise(log, code, libraries):
    first, *rest = triage(f"{NOISE}\n{log}").findings
    assert (first.severity, first.code, first.libraries) == ("error", code, libraries)
    assert [finding.code for finding in rest] == ["harmless", "harmless"]


@pytest.mark.parametrize("paste", PASTES)
def test_a_damaged_paste_reads_as_the_clean_one(paste):
    for log, _, _ in SAMPLES:
        assert gist(PASTES[paste](log)) == gist(log), log


def test_every_template_is_recognised_and_has_known_suspects():
    for message in MESSAGES:
        is_noise = getattr(message.meaning, "severity", None) == "note"
        lead = "" if is_noise else "ImportError: "
        text = f"CreateProcess()\n{lead}{message.template.fill(SLOTS)}\n"
        (hit,) = scanning.scan(Context(text), [message])
        assert 1 <= len(hit.cause.codes) <= 3, text
        assert all(isinstance(code, Code) for code in hit.cause.codes), text


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("Le module spécifié est introuvable.", "cp1252"),
        ("Le module spécifié est introuvable.", "cp850"),
        ("Не найден указанный модуль.", "cp1251"),  # noqa: RUF001
        ("Не найден указанный модуль.", "cp866"),  # noqa: RUF001
        ("找不到指定的模組。", "cp950"),
        ("指定されたモジュールが見つかりません。", "cp932"),
        ("找不到指定的模块。", "gbk"),
        ("지정된 모듈을 찾을 수 없습니다.", "utf-8"),
        ("지정된 모듈을 찾을 수 없습니다.", "cp949"),
    ],
)
def test_windows_messages_are_read_in_their_code_pages(words, encoding):
    traceback = 'Traceback (most recent call last):\n  File "C:\\a.py", line 1, in <module>\n'
    for before in "", traceback:
        log = f"{before}ImportError: DLL load failed: {words}".encode(encoding)
        (finding,) = triage(log).findings
        assert "Windows could not find" in finding.summary


def test_valid_utf_8_is_not_taken_for_a_code_page():
    """These bytes are valid cp932 too."""
    log = (
        "Traceback (most recent call last):\n"
        '  File "C:\\Users\\René\\train.py", line 1, in <module>\n'
        "    import torch\nImportError: DLL load failed while importing _ext: La procédure "
        "spécifiée est introuvable. Dië Gägö-Beçnédö\n"
    )
    assert gist(log.encode()) == gist(log)


def test_an_unknown_code_page_still_gives_the_error():
    """The words are lost, so only a number can say which error it is."""
    words = "Nie można odnaleźć określonego modułu."
    (finding,) = triage(f"ImportError: DLL load failed: {words}".encode("cp1250")).findings
    assert (finding.severity, finding.code) == ("error", "missing")
    (finding,) = triage(f'[WinError 126] {words} Error loading "a.dll"'.encode("cp1250")).findings
    assert finding.summary == "Windows could not find a.dll, or a DLL that it needs"


@pytest.mark.parametrize(
    "before",
    [
        b"\0" * 5000,
        b"5/5 [====] - ETA: 0s" + b"\b" * 30 + b"\r",
        b"caf\xe9\n",
        b"<meta charset=cp932> caf\xc3\xa9\n",
    ],
    ids=["emptied while written", "progress bar", "stray byte", "quoted declaration"],
)
def test_odd_bytes_do_not_hide_a_message(before):
    log = f"libcublas.so.12: {ABSENT}"
    assert gist(before + log.encode()) == gist(log)


@pytest.mark.parametrize("name", [framework.import_name for framework in FRAMEWORKS])
def test_every_modelled_framework_is_recognised(name):
    (log,) = triage(f'File "/site-packages/{name}/__init__.py"\n{name}==1.2.3').logs
    assert name.startswith(log.frameworks[0])
    assert log.versions == {name.replace("_", "-"): "1.2.3"}


def test_noise_alone_is_harmless_and_unknown_text_is_nothing():
    assert {finding.code for finding in triage(NOISE).findings} == {"harmless"}
    assert triage("Epoch 1/10, loss 0.3").findings == []
    assert not triage(f"ImportError: libnvinfer.so.8: {ABSENT}").ok


def test_a_message_across_two_blocks_is_whole():
    for shift in range(0, 90, 7):
        padding = "x " * ((scanning.BLOCK - shift) // 2)
        assert triage(f"{padding}libcublas.so.12: {ABSENT}").findings[0].libraries == [
            "libcublas.so.12"
        ]


def test_a_trace_shows_the_stray_sub_library_of_cudnn_and_ignores_probes():
    answer = triage(
        "  7:\tcalling init: /env/lib/libcudnn.so.9\n  7:\tcalling init: /lib/libcudnn_ops.so.9\n"
        "  7:\t/bin/python: error: symbol lookup error: undefined symbol: omp_x (fatal)\n"
    )
    assert [(f.code, f.paths) for f in answer.findings] == [
        ("mixed-family", ["/lib/libcudnn_ops.so.9"])
    ]


@pytest.mark.parametrize(
    ("listing", "codes"),
    [
        ("tensorflow  2.10.0  pypi_0  pypi\ncudatoolkit  10.2.89  hfd86e86_1", ["wrong-major"]),
        ("tensorflow==2.13.0\nnvidia-cudnn-cu11==8.5.0.96", ["too-old"]),
        ("onnxruntime   1.19.0\nonnxruntime-gpu   1.19.0", ["overwritten"]),
        ("tensorflow   2.15.0\ntensorflow-intel   2.15.0", ["unsupported-build"]),
        ("tensorflow   2.18.0\nnvidia-cudnn-cu12   9.3.0.75", []),
        ("TensorFlow==2.13.0rc1\nnvidia_cudnn_cu11==8.5.0.96", ["too-old"]),
        ("tensorflow==2.13.0\nnvidia-cudnn-cu11==8.5.x", []),
        ("torch==2.8.0\ntorchvision==0.21.0", ["abi-mismatch"]),
        ("torch==2.8.0+cu128\ntorchvision==0.23.0+cu128", []),
        ("torch==2.8.0a0+nv25.6\ntorchvision==0.22.0", []),
        ("torch==2.5.1+cpu", ["unsupported-build"]),
        ("nvidia-cudnn-cu11==9.1.0.70\nnvidia-cudnn-cu12==9.3.0.75", ["overwritten"]),
        ("nvidia-cudnn-cu11==8.9.6.50\nnvidia-cudnn-cu12==9.3.0.75", []),
    ],
)
def test_package_lists_meet_the_version_tables(listing, codes):
    assert [finding.code for finding in triage(listing).findings] == codes


def test_log_text_stays_text_in_markdown():
    reply = markdown_reply(triage('[WinError 126] Error loading "<img src=x>```@a\x07.dll"'))
    assert "\x07" not in reply
    assert "````text" in reply
    assert "`<img` `src=x>'''@a\\x07.dll`" in reply


PIECES = st.sampled_from([message.template.fill(SLOTS) for message in MESSAGES]) | st.text(
    max_size=9
)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.binary() | st.lists(PIECES, max_size=6).map("".join))
def test_no_input_raises_anything_else(log):
    with suppress(LdscopeError):
        answer = triage(log)
        assert all(finding.code == finding.suspects[0] for finding in answer.findings)
        assert markdown_reply(answer).replace("\n", "").isprintable()


@pytest.mark.parametrize("shift", range(8))
def test_the_quick_test_of_a_long_log_rules_out_no_message_that_is_there(shift):
    for template in (message.template for message in MESSAGES):
        pieces = aligned_pieces("x" * shift + template.anchors[0])
        assert not template.pieces or template.pieces & pieces, template.text


def test_the_version_of_a_free_threaded_python_is_read_from_its_paths():
    (log,) = triage('File "/env/lib/python3.13t/site-packages/app.py"').logs
    assert log.versions == {"python": "3.13"}
