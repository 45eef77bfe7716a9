"""Runs tests/login/SaslPeer.java."""
import contextlib
import pathlib
import subprocess

from kdc import ALICE, REALM

ROOT = pathlib.Path(__file__).parents[2]
IDL = ROOT / "examples/login/board.thrift"
JARS = "/usr/share/java/thrift.jar:/usr/share/java/slf4j-nop.jar"
QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
LOGIN = """com.sun.security.jgss.krb5.{side} {{
    com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true doNotPrompt=true
    isInitiator={initiates} keyTab="{keytab}" principal="{principal}";
}};
"""


@contextlib.contextmanager
def java_peer(kdc, options=QUICK_START):
    """Builds it in the KDC's folder. Yields its process, whose `ask` takes the words of a line and gives the answer."""
    subprocess.run(["thrift", "--gen", "java:generated_annotations=suppress", "-out", kdc.folder, IDL], check=True)
    subprocess.run(["javac", *(f"-J{option}" for option in QUICK_START), "-Xlint:all,-path,-rawtypes", "-Werror",
                    "-cp", JARS, "-d", kdc.folder, kdc.folder / "Board.java", ROOT / "tests/login/SaslPeer.java"],
                   check=True)
    logins = kdc.folder / "jaas.conf"
    logins.write_text(
        LOGIN.format(side="initiate", initiates="true", keytab=kdc.client_keytab, principal=ALICE)
        + LOGIN.format(side="accept", initiates="false", keytab=kdc.server_keytab, principal=f"hive/localhost@{REALM}"))
    command = ["java", *options, f"-Djava.security.krb5.conf={kdc.config}",
               f"-Djava.security.auth.login.config={logins}", "-Djavax.security.auth.useSubjectCredsOnly=false",
               "-cp", f"{kdc.folder}:{JARS}", "SaslPeer"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
        def ask(*words):
            print(*words, file=peer.stdin, flush=True)
            return peer.stdout.readline().rstrip("\n")
        peer.ask = ask
        yield peer
