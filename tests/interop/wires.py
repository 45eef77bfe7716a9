"""Which peers are tested on which wires, and the tables that say so in the manual."""
import itertools
from typing import NamedTuple

TRANSPORTS = {"framed": "Framed", "unframed": "Unframed", "http": "HTTP", "header": "THeader",
              "header-zlib": "THeader and zlib", "framed-zlib": "Framed and zlib", "unframed-zlib": "Unframed and zlib"}
PROTOCOLS = {"binary": "Binary", "old-binary": "Old binary", "compact": "Compact", "json": "JSON"}
EXTRAS = {"multiplexed": "Multiplexed", "tls": "Mutual TLS", "unix": "Unix socket"}
LANGUAGES = {"C++": "cpp", "Java": "java", "Python": "python", "Go": "go", "Node": "node", "Ruby": "ruby",
             "Perl": "perl", "PHP": "php"}
APACHE_PEERS = [f"{language} {role}" for language in LANGUAGES for role in ("client", "server")] + ["c_glib client"]

HEADERS, STREAMS = "header header-zlib", "framed-zlib unframed-zlib"
# What a library does not have, by the start of its peers' names.
MISSING = {
    "Java": f"{HEADERS} unix",
    "Node": f"header-zlib {STREAMS}",
    "Ruby": f"{HEADERS} {STREAMS}",
    "Perl": f"{HEADERS} {STREAMS} compact json",
    "Perl client": "old-binary",
    "Perl server": "http",
    "PHP": f"{HEADERS} {STREAMS}",
    "c_glib": f"{HEADERS} http old-binary json",
}


class Wire(NamedTuple):
    transport: str
    protocol: str
    link: str = "tcp"
    naming: str = "bare"

    @property
    def is_header(self):
        return self.transport.startswith("header")


class Gap(NamedTuple):
    peers: object  # The start of their names, or a tuple of those.
    wires: list  # Each entry has the traits, separated by spaces, that a wire must all have to fall in the gap.
    reason: str
    calls: tuple = None  # If those wires are still tested, the calls that test_cross.py leaves out on them.

    def holds(self, peer, wire):
        return peer.startswith(self.peers) and any(set(traits.split()) <= set(wire) for traits in self.wires)


GAPS = [
    Gap("C++ server", ["header-zlib"], "The C++ server cannot inflate a THeader request of more than about 1 KB."),
    Gap(("Python", "Ruby client", "Perl client", "PHP"), ["http unix"],
        "This library's HTTP classes take no Unix socket."),
    Gap("Python server", ["old-binary"],
        "Python's server finds no method, because it leaves the name in an old header as bytes."),
    Gap("Python", ["json framed-zlib", "json unframed-zlib"],
        "Under zlib, Python's JSON reader can misread a `\\u` escape, because it accepts a short read of the digits.",
        ("control",)),
    Gap("Node client", ["header"], "Node's stubs flush the transport and not the protocol, so they send no THeader."),
    Gap("Node server", ["header"],
        "Node's server sends the THeader only if the handler answers at once. The test's handlers do.", ()),
    Gap("Node", list(PROTOCOLS), "Node writes the double -0.0 as 0.0.", ("negative zero",)),
    Gap("Node server", ["http"], "Node's HTTP server never responds to a oneway, so that call waits for its deadline.",
        ("oneway",)),
    Gap(("Ruby client", "Perl client"), ["http tls"],
        "This library's HTTP client has no option for a client's certificate."),
    Gap("Ruby server", ["http"],
        "Ruby's HTTP server answers 500 to every call, because Debian's Rack 2.2 refuses its responses."),
    Gap("Ruby client", ["json"], "Ruby's JSON reader marks text that is not ASCII as binary. The bytes are right.",
        ("Unicode",)),
    Gap("PHP", ["json"],
        "PHP does not use base64 for `binary` values in JSON. It also cannot write infinity or NaN there.",
        ("binary", "infinity")),
    Gap("PHP server", list(PROTOCOLS), "PHP's processor has no way to answer with an undeclared error.",
        ("undeclared",)),
    Gap("PHP server", ["http tls"], "The test uses PHP's own web server, which has no TLS."),
    Gap("PHP server", ["multiplexed"], "Debian's package lacks `StoredMessageProtocol.php`, which multiplexing needs."),
    Gap("c_glib", STREAMS.split(), "c_glib's zlib transport loses data when a message compresses to more than 1 KiB."),
    Gap("c_glib", ["framed tls"], "Over TLS, c_glib cannot read a frame that is longer than a record, 16 KiB."),
]


def lacks(peer, trait):
    return any(peer.startswith(start) and trait in traits.split() for start, traits in MISSING.items())


def offers(peer, wire):
    return not (wire.is_header and wire.protocol not in ("binary", "compact")
                or any(lacks(peer, trait) for trait in wire)
                or any(gap.holds(peer, wire) and gap.calls is None for gap in GAPS))


def wires_of(*peers, wanted=lambda wire: True):
    """Each transport with each protocol. Then with TLS, a Unix socket and multiplexing, the protocols taking turns."""
    def offered(wire):
        return wanted(wire) and all(offers(peer, wire) for peer in peers)

    plain = [Wire(*pair) for pair in itertools.product(TRANSPORTS, PROTOCOLS)]
    chosen = list(filter(offered, plain))
    for i, change in enumerate([{"link": "tls"}, {"link": "unix"}, {"naming": "multiplexed"}]):
        for j, transport in enumerate(TRANSPORTS):
            choices = list(filter(offered, (wire._replace(**change) for wire in plain if wire.transport == transport)))
            chosen += [choices[(i + j) % len(choices)]] if choices else []
    return chosen


def cell(peer, trait):
    if lacks(peer, trait):
        return "–"
    notes = [str(number) for number, gap in enumerate(GAPS, 1)
             if peer.startswith(gap.peers) and trait in " ".join(gap.wires).split()]
    tested = any(trait in wire for wire in wires_of(peer))
    assert tested or notes, f"the {peer} has no test of {trait}, and no reason"
    return ("yes" if tested else "no") + (f" ({', '.join(notes)})" if notes else "")


def table(traits):
    rows = [["Apache's", *traits.values()],
            *([peer, *(cell(peer, trait) for trait in traits)] for peer in APACHE_PEERS)]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    lines.insert(1, "|---" * len(rows[0]) + "|")
    return "\n".join(lines)


def results():
    notes = "\n".join(f"{number}. {gap.reason}" for number, gap in enumerate(GAPS, 1))
    return f"{table(TRANSPORTS)}\n\n{table(PROTOCOLS | EXTRAS)}\n\n{notes}\n"
