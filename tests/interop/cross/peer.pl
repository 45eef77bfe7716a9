# ThriftTest on Apache's Perl library. test_cross.py says what a peer does.
use v5.36;
use Cross::ThriftTest;
use Thrift::FramedTransport;
use Thrift::HttpClient;
use Thrift::MemoryBuffer;
use Thrift::MultiplexedProcessor;
use Thrift::Server;
use Thrift::SSLServerSocket;
use Thrift::UnixServerSocket;

# Apache's stubs read a set as a hash, and write one from an array.
package Client {
    use parent -norequire, 'Cross::ThriftTestClient';
    sub testSet ($self, $set) { [keys %{ $self->SUPER::testSet([keys %$set]) }] }
}

package Handler {
    sub AUTOLOAD ($, $thing = undef) { $thing }
    sub testSet ($, $set) { [keys %$set] }
    sub testMapMap (@) { +{ -4 => { map { $_ => $_ } -4 .. -1 }, 4 => { map { $_ => $_ } 1 .. 4 } } }
    sub testInsanity ($, $x) { +{ 1 => { 2 => $x, 3 => $x }, 2 => { 6 => Cross::Insanity->new } } }

    sub testMulti ($, $byte, $i32, $i64, @) {
        Cross::Xtruct->new({ string_thing => 'Hello2', byte_thing => $byte, i32_thing => $i32, i64_thing => $i64 });
    }

    sub testException ($, $arg) {
        die Cross::Xception->new({ errorCode => 1001, message => $arg }) if $arg eq 'Xception';
        die $arg if $arg eq 'TException';
    }

    sub testMultiException ($, $arg0, $arg1) {
        my $text = "This is an $arg0";
        die Cross::Xception->new({ errorCode => 1001, message => $text }) if $arg0 eq 'Xception';
        my $struct = Cross::Xtruct->new({ string_thing => $text });
        die Cross::Xception2->new({ errorCode => 2002, struct_thing => $struct }) if $arg0 eq 'Xception2';
        Cross::Xtruct->new({ string_thing => $arg1 });
    }
}

my $role = $ARGV[0];
my %tls = (ca => '../ca.pem', cert => "../$role.pem", key => "../$role.key");
my %transports = (framed => Thrift::FramedTransportFactory->new, unframed => Thrift::BufferedTransportFactory->new);
my @servers;

sub serve ($transport, $, $link, $naming, $place) {
    my $processor = Cross::ThriftTestProcessor->new('Handler');
    if ($naming eq 'multiplexed') {
        my $services = Thrift::MultiplexedProcessor->new;
        $services->registerProcessor('ThriftTest', $processor);
        $processor = $services;
    }
    my %classes = (tcp => 'Thrift::ServerSocket', tls => 'Thrift::SSLServerSocket', unix => 'Thrift::UnixServerSocket');
    my $socket = $classes{$link}->new({ host => '127.0.0.1', port => 0, path => $place, %tls });
    my $listener = $socket->listen;
    say $link eq 'unix' ? $place : $listener->sockport;

    push @servers, fork // die "cannot fork: $!";
    return if $servers[-1];
    no warnings 'redefine';
    local *Thrift::ServerSocket::listen = sub { };    # The server would listen again, on another port.
    Thrift::SimpleServer->new($processor, $socket, $transports{$transport}, Thrift::BinaryProtocolFactory->new)->serve;
}

sub relay ($transport, $, $link, $naming, $place) {
    my $class = $link eq 'tls' ? 'Thrift::SSLSocket' : 'Thrift::Socket';
    my $socket = $link eq 'unix' ? Thrift::UnixSocket->new($place) : $class->new({ host => '127.0.0.1', port => $place, %tls });
    my $connection = $transport eq 'http' ? Thrift::HttpClient->new("http://127.0.0.1:$place/")
                                          : $transports{$transport}->getTransport($socket);
    $connection->setTimeout(120_000) if $transport eq 'http';
    $socket->$_(120_000) for qw(setSendTimeout setRecvTimeout);
    $connection->open;
    my $protocol = Thrift::BinaryProtocol->new($connection);
    $protocol = Thrift::MultiplexedProtocol->new($protocol, 'ThriftTest') if $naming eq 'multiplexed';
    my $processor = Cross::ThriftTestProcessor->new(Client->new($protocol));
    while (my $line = <STDIN> =~ s/\n//r) {
        my ($call, $reply) = map { Thrift::MemoryBuffer->new } 1 .. 2;
        $call->write(pack 'H*', $line);
        $processor->process(map { Thrift::BinaryProtocol->new($_) } $call, $reply);
        say unpack 'H*', $reply->getBuffer;
    }
    $connection->close;
}

STDOUT->autoflush;
while (my $line = <STDIN>) {
    chomp $line;
    ($role eq 'server' ? \&serve : \&relay)->(split ' ', $line, 5);
}
kill 'TERM', @servers;
