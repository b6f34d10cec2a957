"""The commands. Only this package prints, or picks an exit code.

Commands import what they need when they run, so that --help does not wait for OpenCV.
"""

import gc
import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

import click

from augcli.cli.audit import check, explain, verify
from augcli.cli.explore import init, preview, schema, transforms
from augcli.cli.report import say
from augcli.cli.run import convert, run
from augcli.errors import AugcliError, ImageError, RunError
from augcli.version import __version__


@click.group(
    commands=[run, convert, preview, check, init, transforms, schema, verify, explain],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="augcli")
def cli() -> None:
    """Expand image data sets on disk.

    \b
    Examples:
      augcli init > spec.yaml
      augcli preview spec.yaml photos/ -o sheet.png
      augcli run spec.yaml photos/ out/
    """


class _Signalled(BaseException):
    """Unlike KeyboardInterrupt, no library catches it."""


def main() -> NoReturn:
    received: list[int] = []

    def stop(number: int, frame: object) -> None:
        if not received:  # A second signal must not cut the cleaning up short.
            received.append(number)
            raise _Signalled

    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "RAYON_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[name] = "1"  # The workers are the parallelism.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    gc.set_threshold(100_000, 50, 100)  # Planning makes many objects and no cycles.
    try:
        signal.signal(signal.SIGINT, stop)
        signal.signal(signal.SIGTERM, stop)
        code = cli.main(prog_name="augcli", standalone_mode=False) or 0
    except BaseException as error:
        code = _stopped(received[0]) if received else _failed(error)
    received.append(0)
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, AttributeError):
            stream.flush()
    os._exit(code)  # Everything is on disk, and freeing a large plan object by object takes long.


def _stopped(number: int) -> int:
    say(f"\n{'Interrupted' if number == signal.SIGINT else 'Terminated'}. The same command resumes.")
    return 128 + number


def _failed(error: BaseException) -> int:
    if isinstance(error, SystemExit):
        return error.code if isinstance(error.code, int) else 1
    if isinstance(error, click.ClickException):
        error.show()
        return error.exit_code
    if isinstance(error, AugcliError):
        say(f"Error: {error}")
        return 1 if isinstance(error, RunError | ImageError) else 2
    if os.environ.get("AUGCLI_DEBUG"):
        raise error
    if isinstance(error, MemoryError):
        say("Error: out of memory. Run on a part of the data set, or with fewer workers.")
    elif isinstance(error, UnicodeEncodeError):
        say(f"Error: a name does not fit this locale's encoding, {error.encoding}. Set PYTHONUTF8=1.")
    elif isinstance(error, OSError):
        say(f"Error: {error.filename or 'input or output failed'}: {error.strerror}.")
    else:
        say(f"Error: unexpected {type(error).__name__}: {error}. Set AUGCLI_DEBUG=1 to see where.")
    return 1
