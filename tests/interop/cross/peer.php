<?php
// ThriftTest on Apache's PHP library. test_cross.py says what a peer does.
use Cross\{Insanity, Numberz, ThriftTestClient, ThriftTestProcessor, Xception, Xception2, Xtruct};
use Thrift\Exception\{TApplicationException, TTransportException};
use Thrift\Factory\{TBinaryProtocolFactory, TCompactProtocolFactory, TJSONProtocolFactory};
use Thrift\Protocol\{TBinaryProtocol, TMultiplexedProtocol};
use Thrift\TMultiplexedProcessor;
use Thrift\Transport\{TBufferedTransport, TFramedTransport, THttpClient, TMemoryBuffer, TPhpStream, TSocket};
use Thrift\Type\TMessageType;

error_reporting(E_ALL & ~E_DEPRECATED);
// Debian's package has the library here, without the folder Thrift.
spl_autoload_register(fn ($class) => require '/usr/lib/php/' . strtr(substr($class, strlen('Thrift\\')), '\\', '/') . '.php');
require 'Cross/Types.php';
require 'Cross/ThriftTest.php';

class Handler
{
    function __call($method, $args)
    {
        $x = $args[0] ?? null;
        return match ($method) {
            'testMapMap' => [-4 => [-4 => -4, -3 => -3, -2 => -2, -1 => -1], 4 => [1 => 1, 2 => 2, 3 => 3, 4 => 4]],
            'testInsanity' => [1 => [Numberz::TWO => $x, Numberz::THREE => $x], 2 => [Numberz::SIX => new Insanity()]],
            'testMulti' => new Xtruct(
                ['string_thing' => 'Hello2', 'byte_thing' => $x, 'i32_thing' => $args[1], 'i64_thing' => $args[2]]
            ),
            'testException' => $x == 'Xception' ? throw new Xception(['errorCode' => 1001, 'message' => $x]) : null,
            'testMultiException' => match ($x) {
                'Xception' => throw new Xception(['errorCode' => 1001, 'message' => 'This is an Xception']),
                'Xception2' => throw new Xception2(
                    ['errorCode' => 2002, 'struct_thing' => new Xtruct(['string_thing' => 'This is an Xception2'])]
                ),
                default => new Xtruct(['string_thing' => $args[1]]),
            },
            default => $x,
        };
    }
}

function protocol($name, $transport)
{
    return (match ($name) {
        'binary' => new TBinaryProtocolFactory(true, true),
        'old-binary' => new TBinaryProtocolFactory(false, false),
        'compact' => new TCompactProtocolFactory(),
        'json' => new TJSONProtocolFactory(),
    })->getProtocol($transport);
}

function transport($name, $stream)
{
    $socket = new TSocket();
    $socket->setHandle($stream);
    $socket->setSendTimeout(120_000);
    $socket->setRecvTimeout(120_000);
    return $name == 'framed' ? new TFramedTransport($socket) : new TBufferedTransport($socket);
}

function processor($naming)
{
    $processor = new ThriftTestProcessor(new Handler());
    $services = new TMultiplexedProcessor();
    $services->registerProcessor('ThriftTest', $processor);
    return $naming == 'multiplexed' ? $services : $processor;
}

function address($link, $place)
{
    return $link == 'unix' ? "unix://$place" : "$link://127.0.0.1:$place";
}

function tls($name)
{
    return ['ssl' => ['cafile' => '../ca.pem', 'local_cert' => "../$name.pem", 'local_pk' => "../$name.key",
                      'verify_peer' => true, 'verify_peer_name' => $name == 'client']];
}

// Returns the id of the server's process. Apache's TSimpleServer is this loop, but cannot tell which port it got.
function serve($transport, $protocol, $link, $naming, $place)
{
    $listener = stream_socket_server(address($link, $place), context: stream_context_create(tls('server')));
    echo stream_socket_get_name($listener, false), "\n";
    if ($child = pcntl_fork()) {
        return $child > 0 ? $child : throw new Error('cannot fork');
    }
    while ($stream = stream_socket_accept($listener, -1)) {
        $both = protocol($protocol, transport($transport, $stream));
        try {
            while (true) {
                processor($naming)->process($both, $both);
            }
        } catch (TTransportException) {
        }
    }
    exit(1);
}

// PHP's own web server runs this file for each request.
function serve_http($transport, $protocol, $link, $naming, $place)
{
    static $kept = [];
    $command = [PHP_BINARY, '-q', '-d', 'include_path=' . get_include_path(), '-S', '127.0.0.1:0', __FILE__];
    $process = proc_open($command, [2 => ['pipe', 'w']], $pipes, null, compact('protocol', 'naming'));
    $kept[] = [$process, $pipes];
    echo preg_replace('/.*:(\d+)\).*/', '$1', fgets($pipes[2]));
    return proc_get_status($process)['pid'];
}

function answer_http()
{
    header('Content-Type: application/x-thrift');
    $transport = new TBufferedTransport(new TPhpStream(TPhpStream::MODE_R | TPhpStream::MODE_W));
    $transport->open();
    $both = protocol(getenv('protocol'), $transport);
    processor(getenv('naming'))->process($both, $both);
}

function relay($transport, $protocol, $link, $naming, $place)
{
    $connection = $transport == 'http'
        ? new THttpClient('127.0.0.1', $place, '/', $link == 'tls' ? 'https' : 'http', tls('client'))
        : transport($transport, stream_socket_client(address($link, $place), context: stream_context_create(tls('client'))));
    $both = protocol($protocol, $connection);
    $client = new ThriftTestClient($naming == 'multiplexed' ? new TMultiplexedProtocol($both, 'ThriftTest') : $both);
    while ($line = trim(fgets(STDIN))) {
        $output = new TBinaryProtocol($reply = new TMemoryBuffer());
        try {
            (new ThriftTestProcessor($client))->process(new TBinaryProtocol(new TMemoryBuffer(hex2bin($line))), $output);
        } catch (TApplicationException $failure) { // The processor passes on only what the IDL declares.
            $output->writeMessageBegin('', TMessageType::EXCEPTION, 0);
            $failure->write($output);
        }
        echo bin2hex($reply->getBuffer()), "\n";
    }
    $connection->close();
}

if (PHP_SAPI == 'cli-server') {
    answer_http();
    exit;
}
$servers = [];
while ($line = fgets(STDIN)) {
    $job = explode(' ', trim($line), 5);
    if ($argv[1] == 'server') {
        $servers[] = $job[0] == 'http' ? serve_http(...$job) : serve(...$job);
    } else {
        relay(...$job);
    }
}
array_map(fn ($id) => posix_kill($id, SIGTERM), $servers);
