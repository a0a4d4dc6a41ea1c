import json
import os
import select
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from sparring.rollout.errors import EngineError, InputError
from sparring.tasks.sandbox import Exit, Sandbox
from sparring.tasks.sandbox import sandbox as module
from tests.tasks.sandboxes import working_sandbox

ATTEMPT = """
import ctypes, json, os, socket, sys
def works(action):
    try:
        action()
    except OSError:
        return False
    return True
"""


@pytest.fixture(params=["bubblewrap", "namespaces", "none"])
def sandbox(request):
    return working_sandbox(request.param)


@pytest.fixture(params=["bubblewrap", "namespaces"])
def isolated(request):
    return working_sandbox(request.param)


@pytest.fixture
def fresh_probes():
    module._fault.cache_clear()
    yield
    module._fault.cache_clear()


def that_work(sandbox, actions, **options):
    program = f"{ATTEMPT}\nprint(json.dumps([name for name, code in {actions!r}.items() if works(lambda: exec(code))]))"
    result = sandbox.run(program, **options)
    assert result.exit == Exit.DONE, result.stderr
    return set(json.loads(result.stdout))


def alive(processes):
    def running(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(running, processes))


def eventually(condition):
    for _ in range(3000):
        if value := condition():
            return value
        time.sleep(0.01)
    pytest.fail("it never happened")


def test_a_program_gets_its_input_and_gives_its_output_and_error(sandbox):
    text = "é😀\n" * 50_000
    result = sandbox.run("import sys; sys.stdout.write(sys.stdin.read()); raise KeyError(__name__)", text)
    assert (result.exit, result.stdout) == (Exit.ERROR, text)
    assert result.stderr.endswith("KeyError: '__main__'\n")


def test_the_environment_and_open_files_stay_outside(sandbox, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up")
    with (tmp_path / "open").open("w") as file:
        os.set_inheritable(file.fileno(), True)
        program = "print(dict(os.environ), [n for n in range(3, 999) if works(lambda: os.fstat(n))])"
        result = sandbox.run(ATTEMPT + program, "never read" * 20_000)
    assert result.stdout.endswith("} []\n")
    assert "sk-made-up" not in result.stdout


def test_only_named_files_are_readable_and_only_the_scratch_folder_is_writable(sandbox, tmp_path):
    named, secret = tmp_path / "named file", tmp_path / "secret"
    for file in (named, secret):
        file.write_text("kept")
    actions = {
        "read named": f"assert open({str(named)!r}).read() == 'kept'",
        "scratch": "open('note', 'w').write('x'); open(os.devnull, 'w').write('x')",
        "read secret": f"open({str(secret)!r})",
        "write named": f"open({str(named)!r}, 'a')",
        "chmod named": f"os.chmod({str(named)!r}, 0o600)",
        "see this process": f"os.kill({os.getpid()}, 0)",
    }
    expected = set(actions) if sandbox.kind == "none" else {"read named", "scratch"}
    assert that_work(sandbox, actions, files=[named]) == expected


def test_nothing_written_lasts_and_the_rest_is_read_only(isolated, tmp_path):
    (tmp_path / "named").touch()
    beside = tmp_path / "beside"
    actions = {
        "beside": f"open({str(beside)!r}, 'w')",
        "note": "open('note', 'w')",
        "fill": "for n in range(3): open(str(n), 'wb').write(bytes(7 * 2**20))",
        "flags": "assert all(os.statvfs(p).f_flag & os.ST_RDONLY for p in ('/', sys.executable, os.__file__))",
    }
    assert that_work(isolated, actions, files=[tmp_path / "named"]) - {"beside"} == {"note", "flags"}
    assert not beside.exists()
    assert that_work(isolated, {"note": "open('note')"}) == set()


def test_a_loopback_server_is_out_of_reach(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connected = that_work(sandbox, {"connect": f"socket.socket().connect({server.getsockname()!r})"})
        reached = select.select([server], [], [], 0)[0]
    assert bool(connected) == bool(reached) == (sandbox.kind == "none")


def test_a_program_is_one_process_with_threads_and_files_of_limited_size(sandbox):
    actions = {
        "fork": "os.fork() or os._exit(0)",
        "spawn": "os.posix_spawn(sys.executable, ['python', '-V'], {})",
        "thread": "import threading; thread = threading.Thread(); thread.start(); thread.join()",
        "large file": "open('large', 'wb').truncate(17 * 2**20)",
    }
    assert that_work(sandbox, actions) == {"thread"}


@pytest.mark.parametrize(
    ("program", "limits", "expected"),
    [
        ("while True: pass", {"seconds": 0.05}, Exit.TIME),
        ("import os, time; os.close(1); os.close(2); time.sleep(600)", {"seconds": 0.1}, Exit.TIME),
        ("import time; data = b'x' * 80 * 2**20; time.sleep(5)", {"memory": 64 * 2**20}, Exit.MEMORY),
        ("while True: print('x' * 999)", {"output": 5000}, Exit.OUTPUT),
        (
            "import threading, time\nthreading.stack_size(2**16)\n"
            "for _ in range(70): threading.Thread(target=time.sleep, args=[5]).start()",
            {},
            Exit.THREADS,
        ),
        ("def (", {}, Exit.ERROR),
    ],
)
def test_a_broken_limit_is_named(isolated, program, limits, expected):
    result = isolated.run(program, **limits)
    assert result.exit == expected
    assert len(result.stdout) <= 5000


def test_no_process_is_left_after_a_time_out(sandbox):
    before = set(psutil.Process().children(recursive=True))
    seen = set()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(sandbox.run, "import time; time.sleep(600)", seconds=0.15)
        while not running.done():
            seen |= set(psutil.Process().children(recursive=True)) - before
            time.sleep(0.02)
    assert seen
    assert running.result().exit == Exit.TIME
    eventually(lambda: not alive(seen))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ends a process with its parent")
def test_no_process_is_left_when_the_parent_is_killed(sandbox):
    program = "import threading, time; [threading.Timer(600, print).start() for _ in range(5)]; time.sleep(600)"
    script = f"from sparring.tasks.sandbox import Sandbox; Sandbox({sandbox.mode!r}).run({program!r}, seconds=600)"

    def family_of_the_program():
        try:
            family = psutil.Process(parent.pid).children(recursive=True)
            return any(process.num_threads() == 6 for process in family) and family
        except psutil.NoSuchProcess:
            return None

    with subprocess.Popen([sys.executable, "-c", script]) as parent:
        try:
            family = eventually(family_of_the_program)
        finally:
            parent.kill()
    eventually(lambda: not alive(family))


def test_programs_take_turns_on_the_cores(monkeypatch):
    sandbox = working_sandbox()
    monkeypatch.setattr(module, "_cores", threading.BoundedSemaphore(1))
    program = "import time; print(input(), time.time_ns()); time.sleep(0.05); print(time.time_ns())"
    with ThreadPoolExecutor(3) as pool:
        rows = [list(map(int, result.stdout.split())) for result in pool.map(sandbox.run, [program] * 3, "012")]
    assert [row[0] for row in rows] == [0, 1, 2]
    moments = [moment for span in sorted(row[1:] for row in rows) for moment in span]
    assert moments == sorted(moments)


def test_a_failure_of_the_sandbox_is_not_a_result(isolated, tmp_path, monkeypatch):
    with pytest.raises(EngineError, match="gone"):
        isolated.run("pass", files=[tmp_path / "gone"])
    monkeypatch.setitem(module._ENVIRONMENT, "PYTHONHASHSEED", "not a number")
    with pytest.raises(EngineError, match="did not start"):
        isolated.run("pass")


def test_auto_goes_on_to_namespaces_without_bubblewrap(fresh_probes, monkeypatch, tmp_path):
    working_sandbox("namespaces")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert Sandbox().kind == "namespaces"
    with pytest.raises(InputError, match="bwrap is not installed"):
        Sandbox("bubblewrap").require()


def test_without_a_sandbox_the_message_says_what_to_do(fresh_probes, monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "riscv64")
    with pytest.raises(InputError, match=r"apt install bubblewrap.*task\.sandbox=none"):
        Sandbox().run("print(1)")
    assert Sandbox("none").run("print(1)").stdout == "1\n"


def test_an_unknown_mode_is_refused():
    with pytest.raises(InputError, match="'docker', but it must be one of auto"):
        Sandbox("docker")
