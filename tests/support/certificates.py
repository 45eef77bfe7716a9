"""Makes the certificates that tests need, with the openssl command.

As a program, it writes them to the folder that it is given. Each NAME.pem has its key in NAME.key:

    ca, other-ca                    Two unrelated CAs
    server, renewed-server          For localhost, 127.0.0.1 and ::1, signed by ca
    client                          CN=client, with the URI name spiffe://spry.test/client, signed by ca
    expired-server, expired-client  The same, valid only in the year 2000
    other-server, other-client      The same, signed by other-ca
    wrong-name                      A server's, for elsewhere.test only
    wildcards                       A server's, for *.spry.test and db*.partial.test
    cn-only.test                    A server's, with no name but its CN
    uri-only.test, ip-only.test     The same with a URI name too, or with the address 127.0.0.1
    odd-client                      A client's, whose URI name has a control character in place of its dot
    intermediate                    A CA that ca signed, and that signed intermediates-client
    empty                           Two files with nothing in them
"""
import pathlib
import subprocess
import sys
import tempfile
import time

CLIENT_URI = "spiffe://spry.test/client"

# Only `openssl ca` can date a certificate in the past, and it needs this much.
CONFIGURATION = f"""
[ca]
default_ca = signer
[signer]
database = index
new_certs_dir = .
rand_serial = yes
unique_subject = no
default_md = sha256
policy = policy
[policy]
commonName = supplied
[authority]
basicConstraints = critical, CA:true
keyUsage = critical, keyCertSign
[server]
extendedKeyUsage = serverAuth
subjectAltName = DNS:localhost, IP:127.0.0.1, IP:::1
[elsewhere]
extendedKeyUsage = serverAuth
subjectAltName = DNS:elsewhere.test
[wildcards]
subjectAltName = DNS:*.spry.test, DNS:db*.partial.test
[nameless]
extendedKeyUsage = serverAuth
[uri]
subjectAltName = URI:spiffe://spry.test/server
[ip]
subjectAltName = IP:127.0.0.1
[client]
extendedKeyUsage = clientAuth
subjectAltName = URI:{CLIENT_URI}
[odd]
subjectAltName = DNS:odd.test, URI:spiffe://spry\x01test/client, IP:127.0.0.1
"""

# An early start keeps a clock that is set back from failing the tests.
VALID = ["-startdate", "20000101000000Z", "-days", "3650"]
EXPIRED = ["-startdate", "20000101000000Z", "-enddate", "20001231000000Z"]

# Name: signer, section of the configuration, dates.
CERTIFICATES = {
    "ca": ("ca", "authority", VALID),
    "other-ca": ("other-ca", "authority", VALID),
    "server": ("ca", "server", VALID),
    "renewed-server": ("ca", "server", VALID),
    "expired-server": ("ca", "server", EXPIRED),
    "other-server": ("other-ca", "server", VALID),
    "wrong-name": ("ca", "elsewhere", VALID),
    "wildcards": ("ca", "wildcards", VALID),
    "cn-only.test": ("ca", "nameless", VALID),
    "uri-only.test": ("ca", "uri", VALID),
    "ip-only.test": ("ca", "ip", VALID),
    "client": ("ca", "client", VALID),
    "expired-client": ("ca", "client", EXPIRED),
    "other-client": ("other-ca", "client", VALID),
    "odd-client": ("ca", "odd", VALID),
    "intermediate": ("ca", "authority", VALID),
    "intermediates-client": ("intermediate", "client", VALID),
}


def until(end):
    """The dates of a certificate that expires then, in seconds since the epoch."""
    return ["-startdate", "20000101000000Z", "-enddate", time.strftime("%Y%m%d%H%M%SZ", time.gmtime(end))]


def openssl(folder, *arguments):
    done = subprocess.run(["openssl", *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"openssl {arguments[0]} failed: {done.stderr}")


class Certificates:
    def __init__(self, folder):
        self.folder = pathlib.Path(folder).resolve()

    def cert(self, name):
        return str(self.folder / f"{name}.pem")

    def key(self, name):
        return str(self.folder / f"{name}.key")

    def server_flags(self, name="server"):
        return ["--tls-cert", self.cert(name), "--tls-key", self.key(name)]

    def sign(self, name, signer, section, dates):
        """Makes one more. Its common name is its name."""
        issuer = ["-selfsign"] if signer == name else ["-cert", self.cert(signer)]
        with tempfile.TemporaryDirectory() as scratch:
            pathlib.Path(scratch, "index").touch()
            pathlib.Path(scratch, "configuration").write_text(CONFIGURATION)
            openssl(scratch, "req", "-new", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                    "-subj", f"/CN={name}", "-keyout", self.key(name), "-out", "request")
            openssl(scratch, "ca", "-batch", "-notext", "-config", "configuration", "-extensions", section, *dates,
                    *issuer, "-keyfile", self.key(signer), "-in", "request", "-out", self.cert(name))


def make(folder):
    """Writes all of them to `folder`, and returns their paths."""
    made = Certificates(folder)
    made.folder.mkdir(parents=True, exist_ok=True)
    for name, recipe in CERTIFICATES.items():
        made.sign(name, *recipe)
    for path in made.cert("empty"), made.key("empty"):
        pathlib.Path(path).touch()
    return made


if __name__ == "__main__":
    make(sys.argv[1])
