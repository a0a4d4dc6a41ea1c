"""`sparring COMMAND key=value ...`. Each command imports what it needs, so that help and errors come at once."""

import argparse
import signal
import sys
import traceback
from collections.abc import Sequence
from importlib.resources import files
from types import FrameType

from sparring.rollout.errors import InputError, RunError

DONE, GATE_FAILED, BAD_INPUT, RUN_FAILED, INTERRUPTED = 0, 1, 2, 3, 130

_COMMANDS = """commands:
  train    warm up, then train a user simulator and an assistant against each other
  doctor   say what this machine can run

example:
  sparring train task=orders algorithm=ppo target.lr=2e-5 out=runs/a"""


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_intermixed_args(arguments)
    if options.command is None or options.help:
        parser.print_help()
        if options.command == "train":
            print(_settings_help())
        return DONE if options.help else BAD_INPUT
    try:
        return _train(options) if options.command == "train" else _doctor(options)
    except (InputError, RunError) as error:
        _complain(str(error))
        return BAD_INPUT if isinstance(error, InputError) else RUN_FAILED
    except KeyboardInterrupt:
        _complain("stopped. The same command resumes from the last checkpoint.")
        return INTERRUPTED
    except Exception:  # a fault of ours; Python's own exit code for it would read as a failed gate
        traceback.print_exc()
        return RUN_FAILED


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "sparring", epilog=_COMMANDS, formatter_class=argparse.RawDescriptionHelpFormatter, add_help=False
    )
    parser.add_argument("command", nargs="?", choices=["train", "doctor"])
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="Hydra overrides")
    parser.add_argument("-m", "--multirun", action="store_true", help="run each combination of key=a,b,c under `out`")
    parser.add_argument("-cd", "--config-dir", metavar="DIR", help="a folder with config groups of your own")
    parser.add_argument("-c", "--cfg", action="store_true", help="print the config and stop")
    parser.add_argument("-h", "--help", action="store_true", help="this text; after `train`, every setting too")
    return parser


def _train(options: argparse.Namespace) -> int:
    from sparring.evaluation.gate import missed_bounds
    from sparring.launch.compose import as_yaml, load_config

    signal.signal(signal.SIGTERM, _interrupt)
    if options.multirun:
        from sparring.launch.sweep import expand, run_sweep

        if not options.cfg:
            return run_sweep(options.overrides, options.config_dir)
        runs = expand(options.overrides, options.config_dir)
        print("---\n".join(as_yaml(load_config(run, config_dir=options.config_dir)) for run in runs))
        return DONE
    config = load_config(options.overrides, config_dir=options.config_dir)
    if options.cfg:
        print(as_yaml(config))
        return DONE
    from sparring.launch.job import train

    missed = missed_bounds(config.gate, train(config)["metrics"])
    print(f"Report: {config.out}/report.html")
    for bound in missed:
        _complain(f"gate failed: {bound}")
    return GATE_FAILED if missed else DONE


def _doctor(options: argparse.Namespace) -> int:
    from sparring.launch.doctor import doctor

    if options.overrides:
        raise InputError(f"doctor takes no settings, but was given {options.overrides[0]}")
    doctor()
    return DONE


def _settings_help() -> str:
    from sparring.launch.compose import as_yaml, load_config

    groups = [
        f"  {group.name}: {', '.join(sorted(option.name.removesuffix('.yaml') for option in group.iterdir()))}"
        for group in sorted(files("sparring.configs").iterdir(), key=lambda group: group.name)
        if group.is_dir() and not group.name.startswith("_")
    ]
    return "\n".join(["", "groups (choose with group=name):", *groups, "", "settings:", as_yaml(load_config())])


def _complain(message: str) -> None:
    from sparring.evaluation.terminal import literal

    print(f"sparring: {literal(message).plain}", file=sys.stderr)


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Stops as Ctrl-C would. A background job ignores that signal, so its handler may be missing."""
    handler = signal.getsignal(signal.SIGINT)
    (handler if callable(handler) else signal.default_int_handler)(number, frame)
