import pytest

from sparring.rollout.errors import InputError
from sparring.tasks.sandbox import Sandbox


def working_sandbox(mode="auto"):
    """Skips the calling test where the machine has no such sandbox."""
    sandbox = Sandbox(mode)
    try:
        sandbox.require()
    except InputError as error:
        pytest.skip(str(error).partition(". Install")[0])
    return sandbox
