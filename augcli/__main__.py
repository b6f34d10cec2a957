import signal


def main() -> None:
    # Until the command has loaded its own handler, Ctrl-C must end it without a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    from augcli import cli

    cli.main()


if __name__ == "__main__":
    main()
