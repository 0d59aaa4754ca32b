"""Throwaway database servers on loopback. Each context manager yields a URL."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from glob import glob
from pathlib import Path

from tests.conftest import need, need_module
from treegen import TreegenError
from treegen.databases.trino import Trino

PASSWORD = "made-up-for-tests"
# PostgreSQL and MariaDB will not run as root.
USER = "nobody" if os.name == "posix" and os.geteuid() == 0 else None

# Read now, before the tests give treegen a cache folder of its own.
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")


def _program(name):
    """Debian keeps server programs off an ordinary user's PATH."""
    folders = [os.environ["PATH"], "/usr/sbin", *sorted(glob("/usr/lib/postgresql/*/bin"))]
    return need(shutil.which(name, path=os.pathsep.join(folders)), name)


def _conda_program(environment, name):
    """Where .ci/install/engines.sh puts it. On the PATH, `mysqld` may be MariaDB's."""
    return need(shutil.which(name, path=_CACHE / "treegen-ci" / environment / "bin"), name)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def _folder(user=USER):
    with tempfile.TemporaryDirectory(prefix="treegen-") as folder:
        if user:
            shutil.chown(folder, user)
        yield Path(folder)


@contextmanager
def _server(folder, setup, command, stop, connect, refusal, user=USER):
    log = folder / "log"
    with log.open("w") as output:
        how = {"user": user, "cwd": folder, "stdout": output, "stderr": output}
        assert not setup or subprocess.run(setup, **how).returncode == 0, log.read_text()
        server = subprocess.Popen(command, **how)
    try:
        deadline = time.monotonic() + 300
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
def _mysql_server(setup, command, user):
    """MySQL and MariaDB take the same options, after the program's name."""
    need_module("pymysql")
    import pymysql

    port = free_port()
    login = {"host": "127.0.0.1", "port": port, "user": "tester", "password": PASSWORD}
    with _folder(user) as folder:
        (folder / "init.sql").write_text(
            "CREATE DATABASE scratch CHARACTER SET utf8mb4;\n"
            f"CREATE USER tester@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n"
            "GRANT ALL ON *.* TO tester@'127.0.0.1';\n"
        )
        shared = ["--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}"]
        shared += ["--skip-name-resolve"]
        setup, command = ([words[0], *shared, *words[1:]] for words in (setup, command))
        command += ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
        command += [f"--init-file={folder}/init.sql"]
        connect = partial(pymysql.connect, **login)
        with _server(folder, setup, command, signal.SIGTERM, connect, pymysql.Error, user):
            yield f"mysql://tester:{PASSWORD}@127.0.0.1:{port}/scratch"


def mariadb():
    small = "--innodb-log-file-size=8M"
    setup = [_program("mariadb-install-db"), small, "--skip-test-db"]
    return _mysql_server(setup, [_program("mariadbd"), small], USER)


def mysql():
    # The X plugin would listen on every address.
    command = [_conda_program("mysql", "mysqld"), "--mysqlx=OFF", "--skip-log-bin"]
    command += ["--performance-schema=OFF", "--innodb-redo-log-capacity=8M"]
    command += ["--user=root"] if USER else []
    return _mysql_server([*command, "--initialize-insecure"], command, None)


@contextmanager
def trino():
    """One node with only the memory connector, started without the launcher's daemon."""
    need_module("trino")
    prefix = Path(_conda_program("trino", "trino-server")).parent.parent
    home, port = prefix / "opt" / "trino-server", free_port()
    url = f"trino://tester@127.0.0.1:{port}/memory/default"
    settings = {
        "coordinator": "true",
        "http-server.http.port": port,
        "http-server.log.enabled": "false",
        "discovery.uri": f"http://127.0.0.1:{port}",
        "node.environment": "test",
        "node.bind-ip": "127.0.0.1",
        "node.internal-address": "127.0.0.1",
        "node.external-address": "127.0.0.1",
        "web-ui.enabled": "false",
        "task.concurrency": 1,
    }

    def ready():
        database = Trino(url)
        database.query("SELECT COUNT(*) FROM system.runtime.nodes, information_schema.tables")
        return database

    with _folder(None) as folder:
        (folder / "etc" / "catalog").mkdir(parents=True)
        (folder / "etc" / "catalog" / "memory.properties").write_text("connector.name=memory\n")
        (folder / "config").write_text("".join(f"{k}={v}\n" for k, v in settings.items()))
        (folder / "plugin").mkdir()
        (folder / "plugin" / "memory").symlink_to(home / "plugin" / "memory")
        command = [prefix / "bin" / "java", "-Xmx2G", "-XX:+UseG1GC", "-XX:TieredStopAtLevel=1"]
        command += ["-XX:ReservedCodeCacheSize=256M", "-Djdk.attach.allowAttachSelf=true"]
        command += ["-Dconfig=config", "-Duser.timezone=UTC", "-Dfile.encoding=UTF-8"]
        command += ["-cp", f"{home}/lib/*", "io.trino.server.TrinoServer"]
        with _server(folder, None, command, signal.SIGKILL, ready, TreegenError, None):
            yield url
