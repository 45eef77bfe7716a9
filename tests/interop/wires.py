"""Which peers are tested on which wires, and the table that says so in the manual. As a program, prints that table."""
import itertools
from typing import NamedTuple

TRANSPORTS = {"framed": "Framed", "unframed": "Unframed", "header": "THeader, with headers", "zlib": "THeader and zlib",
              "http": "HTTP", "framed-zlib": "Framed and zlib", "unframed-zlib": "Unframed and zlib"}
PROTOCOLS = {"binary": "Binary", "old-binary": "Old binary", "compact": "Compact", "json": "JSON"}
TRAITS = {**TRANSPORTS, **PROTOCOLS, "multiplexed": "Multiplexed", "tls": "Mutual TLS", "unix": "Unix socket"}
APACHE_PEERS = ["Python client", "Python server", "C++ client", "C++ server", "Java client", "Java server",
                "c_glib client"]


class Wire(NamedTuple):
    transport: str
    protocol: str
    link: str = "tcp"
    naming: str = "bare"

    @property
    def is_header(self):
        return self.transport in ("header", "zlib")


class Gap(NamedTuple):
    peers: str  # The start of their names.
    wires: list  # Each entry has the traits, separated by spaces, that a wire must all have to fall in the gap.
    reason: str

    def holds(self, peer, wire):
        return peer.startswith(self.peers) and any(set(traits.split()) <= set(wire) for traits in self.wires)


GAPS = [
    Gap("Python", ["http unix"], "Python's HTTP classes take no Unix socket."),
    Gap("Python server", ["old-binary"], "Python's server leaves an old header's name as bytes, and finds no method."),
    Gap("C++ server", ["zlib"], "The C++ server cannot inflate more than about 1 KB."),
    Gap("Java", ["header", "zlib", "unix"], "Java 0.16 has neither THeader nor Unix sockets."),
    Gap("Java server", ["http"], "Java's HTTP server is a servlet, and the tests have no container for it."),
    Gap("c_glib", ["header", "zlib", "http", "old-binary", "json"], "c_glib has no THeader, HTTP, old binary or JSON."),
    Gap("c_glib", ["framed-zlib", "unframed-zlib"], "The tests do not use c_glib's zlib transport."),
    Gap("c_glib", ["framed tls"], "Over TLS, c_glib cannot read a frame that is longer than a record, 16 KiB."),
]


def wires_of(*peers):
    """Each transport with each protocol. Then with TLS, a Unix socket and multiplexing, the protocols taking turns.

    A zlib stream knows nothing of what it carries, so it gets the binary protocol alone, and TLS."""
    def offered(wire):
        exists = not wire.is_header or wire.protocol in ("binary", "compact")
        is_needed = not wire.transport.endswith("-zlib") or (
            wire.protocol == "binary" and wire.link != "unix" and wire.naming == "bare")
        return exists and is_needed and not any(gap.holds(peer, wire) for gap in GAPS for peer in peers)

    plain = [Wire(*pair) for pair in itertools.product(TRANSPORTS, PROTOCOLS)]
    chosen = list(filter(offered, plain))
    for i, change in enumerate([{"link": "tls"}, {"link": "unix"}, {"naming": "multiplexed"}]):
        for j, transport in enumerate(TRANSPORTS):
            choices = list(filter(offered, (wire._replace(**change) for wire in plain if wire.transport == transport)))
            chosen += [choices[(i + j) % len(choices)]] if choices else []
    return chosen


def cell(peer, trait):
    notes = [str(number) for number, gap in enumerate(GAPS, 1)
             if peer.startswith(gap.peers) and trait in " ".join(gap.wires).split()]
    tested = any(trait in wire for wire in wires_of(peer))
    return ("yes" if tested else "no") + (f" ({', '.join(notes)})" if notes else "")


def table():
    rows = [["", *APACHE_PEERS], *([title, *(cell(peer, trait) for peer in APACHE_PEERS)]
                                   for trait, title in TRAITS.items())]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    lines.insert(1, "|---" * len(rows[0]) + "|")
    notes = [f"{number}. {gap.reason}" for number, gap in enumerate(GAPS, 1)]
    return "\n".join([*lines, "", *notes])


if __name__ == "__main__":
    print(table())
