"""Throwaway PostgreSQL and MariaDB servers on loopback. Each context manager yields a URL."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from glob import glob
from pathlib import Path

from tests.conftest import need, need_module

PASSWORD = "made-up-for-tests"
# Neither server will run as root.
USER = "nobody" if os.name == "posix" and os.geteuid() == 0 else None


def _program(name):
    """Debian keeps server programs off an ordinary user's PATH."""
    folders = [os.environ["PATH"], "/usr/sbin", *sorted(glob("/usr/lib/postgresql/*/bin"))]
    return need(shutil.which(name, path=os.pathsep.join(folders)), name)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def _folder():
    with tempfile.TemporaryDirectory(prefix="treegen-") as folder:
        if USER:
            shutil.chown(folder, USER)
        yield Path(folder)


@contextmanager
def _server(folder, setup, command, stop, connect, refusal):
    log = folder / "log"
    with log.open("w") as output:
        how = {"user": USER, "cwd": folder, "stdout": output, "stderr": output}
        assert subprocess.run(setup, **how).returncode == 0, log.read_text()
        server = subprocess.Popen(command, **how)
    try:
        deadline = time.monotonic() + 120
        while True:
            try:
                connect().close()
                break
            except refusal:
                assert server.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
        yield
    finally:
        server.send_signal(stop)
        server.wait()


@contextmanager
def postgres():
    need_module("psycopg")
    import psycopg

    port = free_port()
    url = f"postgresql://tester:{PASSWORD}@127.0.0.1:{port}/postgres"
    with _folder() as folder:
        (folder / "password").write_text(PASSWORD)
        setup = [_program("initdb"), "-D", "data", "-U", "tester", "--pwfile=password"]
        setup += ["--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync"]
        command = [_program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(port)]
        command += ["-F", "-k", ""]
        with _server(
            folder, setup, command, signal.SIGINT, lambda: psycopg.connect(url), psycopg.Error
        ):
            yield url


@contextmanager
def mariadb():
    need_module("pymysql")
    import pymysql

    port = free_port()
    login = {"host": "127.0.0.1", "port": port, "user": "tester", "password": PASSWORD}
    with _folder() as folder:
        (folder / "init.sql").write_text(
            "CREATE DATABASE scratch CHARACTER SET utf8mb4;\n"
            f"CREATE USER tester@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n"
            "GRANT ALL ON *.* TO tester@'127.0.0.1';\n"
        )
        shared = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M"]
        shared += [f"--tmpdir={folder}", "--skip-name-resolve"]
        setup = [_program("mariadb-install-db"), *shared, "--skip-test-db"]
        command = [_program("mariadbd"), *shared, "--bind-address=127.0.0.1", f"--port={port}"]
        command += [f"--socket={folder}/socket", f"--init-file={folder}/init.sql"]
        with _server(
            folder, setup, command, signal.SIGTERM, lambda: pymysql.connect(**login), pymysql.Error
        ):
            yield f"mysql://tester:{PASSWORD}@127.0.0.1:{port}/scratch"
