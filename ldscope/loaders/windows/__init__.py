"""The Windows loader, from Windows 8 on."""
