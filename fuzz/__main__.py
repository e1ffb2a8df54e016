"""`python -m fuzz [--seconds N] [TARGET ...]`. Corpora and findings go to build/fuzz."""

import argparse
import subprocess
import sys
from pathlib import Path

import atheris

FOLDER = Path("build/fuzz")


def fuzz_one(name: str, seconds: int) -> None:
    with atheris.instrument_imports(include=["rankkern"]):
        from fuzz.targets import SEEDS, TARGETS

    corpus = FOLDER / name
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[name]):
        for options in (b"\x18\0", b"\x19\0"):
            (corpus / f"seed-{number}-{options.hex()}").write_bytes(options + seed)
    flags = [f"-max_total_time={seconds}", "-max_len=600", "-timeout=20", "-verbosity=0"]
    flags += ["-print_final_stats=1", f"-artifact_prefix={FOLDER}/{name}-"]
    atheris.Setup([sys.argv[0], str(corpus), *flags], TARGETS[name])
    atheris.Fuzz()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*")
    parser.add_argument("--seconds", type=int, default=60, help="for each target")
    arguments = parser.parse_args()
    if len(arguments.targets) == 1:
        fuzz_one(arguments.targets[0], arguments.seconds)
        return
    from fuzz.targets import TARGETS

    # libFuzzer ends the process that it runs in, so each target gets its own.
    command = [sys.executable, "-m", "fuzz", "--seconds", str(arguments.seconds)]
    failed = [name for name in arguments.targets or TARGETS if subprocess.call([*command, name])]
    sys.exit(f"faults in {', '.join(failed)}; the inputs are in {FOLDER}" if failed else 0)


if __name__ == "__main__":
    main()
