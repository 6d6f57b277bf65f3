"""The entry point."""

import gc

from ldscope.machine.own_start import shield_ldscope


def main() -> None:
    shield_ldscope()
    # Nearly every object lives to the end, so frequent collections would only cost time.
    gc.set_threshold(400_000)
    from ldscope.cli.main import main as run_command_line

    run_command_line()


if __name__ == "__main__":
    main()
