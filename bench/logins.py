"""Usage: logins.py BUILD. Measures calls under SASL beside Apache's Java server. docs/login.md gives the method."""
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/support"))
from kdc import Kdc  # noqa: E402
from sasl_java import IDL, java_peer  # noqa: E402

GOAL, ROUNDS, CONNECTIONS = 2, 3, 16
CASES = [("gssapi", "auth-conf", 100), ("gssapi", "auth-int", 100), ("gssapi", "auth-conf", 16_000),
         ("digest-md5", "auth-conf", 100), ("plain", "auth", 100)]
CORES = sorted(os.sched_getaffinity(0))


def pin(pid: int, cores: list[int]) -> None:
    subprocess.run(["taskset", "--all-tasks", "--pid", "--cpu-list", ",".join(map(str, cores)), str(pid)],
                   stdout=subprocess.DEVNULL)


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def load(programs: Path, pid: int, address: str, size: int, seconds: int) -> tuple[float, float]:
    """Calls a second, and microseconds of the server's CPU for each."""
    before = cpu_seconds(pid)
    results = json.loads(subprocess.check_output(
        ["taskset", "--cpu-list", str(CORES[-1]), str(programs / "spry"), "bench", "--json", f"--idl={IDL}", address,
         "sign", json.dumps({"text": "x" * size}), f"--concurrency={CONNECTIONS}", f"--duration={seconds}s"]))
    calls = results["outcomes"]["ok"]
    if calls != sum(results["outcomes"].values()):
        sys.exit(f"bench: calls have failed: {results['outcomes']}")
    return calls / seconds, 1e6 * (cpu_seconds(pid) - before) / calls


def compare(programs: Path, kdc: Kdc, port: str, pid: int) -> None:
    with java_peer(kdc, options=[]) as java:
        for mechanism, level, size in CASES:
            login = f"principal=hive&keytab={kdc.client_keytab}" if mechanism == "gssapi" else "user=alice"
            query = f"sasl={mechanism}&qop={level}&{login}"
            ours, theirs = (f"localhost:{at}?{query}" for at in (port, java.ask("serve", mechanism.upper(), level)))
            pin(java.pid, CORES)
            load(programs, java.pid, theirs, size, 8)  # For its compiler.
            pin(java.pid, CORES[:1])
            rounds = [(*load(programs, pid, ours, size, 1), *load(programs, java.pid, theirs, size, 1))
                      for _ in range(ROUNDS)]
            rate, cpu, java_rate, java_cpu = map(statistics.median, zip(*rounds))
            goal = f" (goal {GOAL})" if level != "auth" else ""
            print(f"{mechanism} {level}, {size} bytes: {rate / java_rate:.2f}x{goal}.",
                  f"spry {rate:,.0f} calls/s, {cpu:.0f} µs each;",
                  f"Java {java_rate:,.0f} calls/s, {java_cpu:.0f} µs each", flush=True)


def main(programs: Path) -> None:
    kdc = Kdc()
    os.environ.update(kdc.env, SPRY_PASSWORD="sesame")
    (kdc.folder / "users").write_text("alice:sesame\n")
    server = subprocess.Popen(
        ["taskset", "--cpu-list", str(CORES[0]), str(programs / "board-server"), "--port=0",
         "--login=plain,gssapi,digest-md5", f"--login-file={kdc.folder}/users", f"--login-keytab={kdc.server_keytab}"],
        stdout=subprocess.PIPE, text=True)
    try:
        assert server.stdout
        compare(programs, kdc, server.stdout.readline().rsplit(":", 1)[1].strip(), server.pid)
    finally:
        server.terminate()
        server.wait()
        kdc.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "bin")
