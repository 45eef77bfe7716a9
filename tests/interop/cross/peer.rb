# ThriftTest on Apache's Ruby library. test_cross.py says what a peer does.
require 'thrift'
require 'thrift_test'

include Cross

HOST = '127.0.0.1'
PROTOCOLS = {
  'binary' => ->(transport) { Thrift::BinaryProtocol.new(transport) },
  'old-binary' => ->(transport) { Thrift::BinaryProtocol.new(transport, false, false) },
  'compact' => ->(transport) { Thrift::CompactProtocol.new(transport) },
  'json' => ->(transport) { Thrift::JsonProtocol.new(transport) }
}.each_value { |factory| factory.singleton_class.alias_method :get_protocol, :call }
TRANSPORTS = { 'framed' => Thrift::FramedTransportFactory.new, 'unframed' => Thrift::BufferedTransportFactory.new }

Job = Struct.new(:transport, :protocol, :link, :naming, :place)

class Handler
  def method_missing(_name, thing = nil) = thing
  def testMapMap(_hello) = { -4 => (-4..-1).to_h { [_1, _1] }, 4 => (1..4).to_h { [_1, _1] } }
  def testInsanity(x) = { 1 => { Numberz::TWO => x, Numberz::THREE => x }, 2 => { Numberz::SIX => Insanity.new } }
  def testMulti(a, b, c, *) = Xtruct.new(string_thing: 'Hello2', byte_thing: a, i32_thing: b, i64_thing: c)

  def testException(arg)
    raise Xception.new(errorCode: 1001, message: arg) if arg == 'Xception'
    raise arg if arg == 'TException'
  end

  def testMultiException(arg0, arg1)
    text = "This is an #{arg0}"
    raise Xception.new(errorCode: 1001, message: text) if arg0 == 'Xception'
    raise Xception2.new(errorCode: 2002, struct_thing: Xtruct.new(string_thing: text)) if arg0 == 'Xception2'

    Xtruct.new(string_thing: arg1)
  end
end

# Apache's processor would say "Internal error" in place of what the client raised.
class Relay < ThriftTest::Processor
  def write_error(_error, *rest) = super(Thrift::ApplicationException.new(0, $!.message), *rest)
end

def tls_context(name)
  context = OpenSSL::SSL::SSLContext.new
  context.add_certificate(OpenSSL::X509::Certificate.new(File.read("../#{name}.pem")),
                          OpenSSL::PKey.read(File.read("../#{name}.key")))
  context.ca_file = '../ca.pem'
  context.verify_mode = OpenSSL::SSL::VERIFY_PEER | OpenSSL::SSL::VERIFY_FAIL_IF_NO_PEER_CERT
  context
end

def serve(job)
  processor = ThriftTest::Processor.new(Handler.new)
  if job.naming == 'multiplexed'
    processor = Thrift::MultiplexedProcessor.new.tap { _1.register_processor('ThriftTest', processor) }
  end
  socket = case job.link
           when 'tls' then Thrift::SSLServerSocket.new(HOST, 0, tls_context('server'))
           when 'unix' then Thrift::UNIXServerSocket.new(job.place)
           else Thrift::ServerSocket.new(HOST, 0)
           end
  socket.listen
  def socket.listen = nil # The server would listen again, on another port.
  Thread.new { Thrift::ThreadedServer.new(processor, socket, TRANSPORTS[job.transport], PROTOCOLS[job.protocol]).serve }
  puts socket.handle.addr[1]
end

def connect(job)
  return Thrift::HTTPClientTransport.new("http://#{HOST}:#{job.place}/") if job.transport == 'http'

  socket = case job.link
           when 'tls' then Thrift::SSLSocket.new(HOST, job.place.to_i, nil, tls_context('client'))
           when 'unix' then Thrift::UNIXSocket.new(job.place)
           else Thrift::Socket.new(HOST, job.place.to_i)
           end
  TRANSPORTS[job.transport].get_transport(socket).tap(&:open)
end

def relay(job)
  transport = connect(job)
  protocol = PROTOCOLS[job.protocol].call(transport)
  protocol = Thrift::MultiplexedProtocol.new(protocol, 'ThriftTest') if job.naming == 'multiplexed'
  processor = Relay.new(ThriftTest::Client.new(protocol))
  until (line = $stdin.gets(chomp: true).to_s).empty?
    call = Thrift::MemoryBufferTransport.new([line].pack('H*'))
    reply = Thrift::MemoryBufferTransport.new
    processor.process(Thrift::BinaryProtocol.new(call), Thrift::BinaryProtocol.new(reply))
    puts reply.read(reply.available).unpack1('H*')
  end
  transport.close
end

$stdout.sync = true
while (line = $stdin.gets(chomp: true))
  job = Job.new(*line.split(' ', 5))
  ARGV[0] == 'server' ? serve(job) : relay(job)
end
