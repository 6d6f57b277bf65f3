"""dlopen's flags."""

RTLD_LAZY = 0x1
RTLD_NOW = 0x2
RTLD_DEEPBIND = 0x8
RTLD_GLOBAL = 0x100
