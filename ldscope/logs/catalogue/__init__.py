"""Every message that triage knows, one module for each source."""

from ldscope.logs.catalogue import driver, frameworks, loader, noise, tensorflow, windows

MESSAGES = (
    *loader.MESSAGES,
    *windows.MESSAGES,
    *tensorflow.MESSAGES,
    *frameworks.MESSAGES,
    *driver.MESSAGES,
    *noise.MESSAGES,
)
