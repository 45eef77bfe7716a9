"""A real KDC on loopback, in a temporary folder. Nothing that uses its `env` reads the machine's Kerberos files or
looks a name up in the DNS.

It knows the user alice, the services hive/localhost and HTTP/localhost, and has a keytab for each side.
"""
import os
import pathlib
import shutil
import socket
import subprocess
import tempfile

REALM = "SPRY.TEST"
ALICE = f"alice@{REALM}"
UNPACKED = pathlib.Path(__file__).parents[2] / "build/tools/usr"  # By ./dev.

CONFIG = """
[libdefaults]
    default_realm = {realm}
    dns_lookup_kdc = false
    dns_lookup_realm = false
    dns_uri_lookup = false
    dns_canonicalize_hostname = false
    qualify_shortname = ""
    rdns = false
    udp_preference_limit = 1
[domain_realm]
    localhost = {realm}
[realms]
    {realm} = {{
        kdc = 127.0.0.1:{port}
        kdc_listen = ""
        kdc_tcp_listen = 127.0.0.1:{port}
        database_name = {folder}/principals
        key_stash_file = {folder}/stash
        supported_enctypes = aes256-cts-hmac-sha1-96:normal
    }}
[dbmodules]
    db_module_dir = {modules}
[logging]
    kdc = FILE:{folder}/kdc.log
"""


def tool(name):
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], f"{UNPACKED}/sbin", f"{UNPACKED}/bin"]))
    if not path:
        raise FileNotFoundError(f"there is no {name}; ./dev test unpacks it")
    return pathlib.Path(path).resolve()


class Kdc:
    def __init__(self):
        self.temporary = tempfile.TemporaryDirectory()
        self.folder = pathlib.Path(self.temporary.name)
        self.config, self.log = self.folder / "krb5.conf", self.folder / "kdc.log"
        self.server_keytab, self.client_keytab = self.folder / "server.keytab", self.folder / "alice.keytab"
        self.env = {
            "KRB5_CONFIG": str(self.config), "KRB5_KDC_PROFILE": os.devnull,
            "KRB5CCNAME": f"FILE:{self.folder}/no-tickets", "KRB5RCACHEDIR": str(self.folder),
            "KRB5_KTNAME": f"{self.folder}/no-keytab", "KRB5_CLIENT_KTNAME": f"{self.folder}/no-keytab",
        }
        # Both ends set SO_REUSEADDR, so the port stays this test's until the KDC listens on it.
        with socket.socket() as reservation:
            reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            reservation.bind(("127.0.0.1", 0))
            modules = next(tool("krb5kdc").parents[1].glob("lib*/**/krb5/plugins/kdb"))
            self.config.write_text(
                CONFIG.format(realm=REALM, port=reservation.getsockname()[1], folder=self.folder, modules=modules))
            self.run("kdb5_util", "create", "-s", "-P", "master")
            self.add("alice", self.client_keytab)
            self.add("hive/localhost", self.server_keytab)
            self.add("HTTP/localhost", self.server_keytab)
            self.process = subprocess.Popen([tool("krb5kdc"), "-n"], env={**os.environ, **self.env},
                                            stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
            line = self.process.stderr.readline()
            assert "starting" in line, line

    def run(self, name, *arguments, **env):
        subprocess.run([tool(name), *arguments], env={**os.environ, **self.env, **env}, check=True, capture_output=True)

    def add(self, principal, keytab):
        self.run("kadmin.local", "addprinc", "-randkey", "+requires_preauth", principal)
        self.rekey(principal, keytab)

    def rekey(self, principal, keytab):
        """Other keytabs of the principal are then out of date."""
        self.run("kadmin.local", "ktadd", "-k", keytab, principal)

    def tickets(self):
        """The variables for a process whose ticket cache is alice's."""
        cache = {"KRB5CCNAME": f"FILE:{self.folder}/alice.tickets"}
        self.run("kinit", "-k", "-t", self.client_keytab, ALICE, **cache)
        return {**self.env, **cache}

    def close(self):
        self.process.kill()
        self.process.communicate()
        self.temporary.cleanup()
