"""The `adaptnet` command. Nothing is imported before Ctrl-C can end it cleanly."""

import os
import signal


def end_at_once(*_: object) -> None:
    """A library that is interrupted as it loads may raise anything, or carry on."""
    os.write(2, b"adaptnet: Interrupted.\n")
    os._exit(130)


def main() -> None:
    is_ours = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if is_ours:
        signal.signal(signal.SIGINT, end_at_once)

    def on_loaded() -> None:
        if is_ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    from adaptnet.cli import main as cli

    cli.main(on_loaded=on_loaded)


if __name__ == "__main__":
    main()
