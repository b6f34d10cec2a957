"""How many sources a second the parent can plan, hand out and record, with jobs that do nothing: dispatch.py"""

import os
import sys
import tempfile
import time
from pathlib import Path

import msgspec

import augcli.execution.dispatch
from augcli.output import apply
from augcli.output.making import Outcome
from augcli.output.manifest import Record, encode_record

HERE = Path(__file__).parent.absolute()
SOURCES = 100_000
DRAWS = msgspec.Raw(msgspec.json.encode([{"rotate": {"degrees": 12.345678}}] * 8))


def only_records(recipe, jobs):
    def line(job, copy):
        path = job.paths(copy)[0]
        return path, encode_record(
            Record(path, job.sample.path, copy, 2**50, "a" * 64, "b" * 64, "c" * 32, (500, 333), DRAWS)
        )

    return [Outcome([line(job, copy) for copy in job.copies]) for job in jobs]


def rate(out, **options):
    """By the parent's own processor time, since here it shares its cores with the workers."""
    began = time.process_time()
    assert augcli.run(HERE / "specs/eight.yaml", "in", out, **options).written == 5 * SOURCES
    return f"{SOURCES / (time.process_time() - began):,.0f} sources a second"


def main():
    sys.path.append(str(HERE.parent / "tests"))
    from dispatch import only_records  # Under a name that a cluster's workers can import.
    from servers import dask_cluster

    apply.write_outputs = only_records
    augcli.execution.dispatch._LARGEST_BATCH = 200  # What real jobs come to on a cluster of 100 cores.
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for number in range(SOURCES):
            os.makedirs(f"in/{number % 100}", exist_ok=True)
            Path(f"in/{number % 100}/{number}.jpg").touch()
        print("Local pool:", rate("local"))
        with dask_cluster(".", env=os.environ | {"PYTHONPATH": str(HERE)}) as (address, _, _):
            print("Cluster:", rate("remote", cluster=address))


if __name__ == "__main__":
    main()
