// ThriftTest on Apache's Go library. test_cross.py says what a peer does.
package main

import (
	"bufio"
	"context"
	. "cross"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"

	"github.com/apache/thrift/lib/go/thrift"
)

type ctx = context.Context
type handler struct{}

func (handler) TestVoid(ctx) error                                        { return nil }
func (handler) TestOneway(ctx, int32) error                               { return nil }
func (handler) TestBool(_ ctx, x bool) (bool, error)                      { return x, nil }
func (handler) TestByte(_ ctx, x int8) (int8, error)                      { return x, nil }
func (handler) TestI32(_ ctx, x int32) (int32, error)                     { return x, nil }
func (handler) TestI64(_ ctx, x int64) (int64, error)                     { return x, nil }
func (handler) TestDouble(_ ctx, x float64) (float64, error)              { return x, nil }
func (handler) TestString(_ ctx, x string) (string, error)                { return x, nil }
func (handler) TestBinary(_ ctx, x []byte) ([]byte, error)                { return x, nil }
func (handler) TestEnum(_ ctx, x Numberz) (Numberz, error)                { return x, nil }
func (handler) TestTypedef(_ ctx, x UserId) (UserId, error)               { return x, nil }
func (handler) TestStruct(_ ctx, x *Xtruct) (*Xtruct, error)              { return x, nil }
func (handler) TestNest(_ ctx, x *Xtruct2) (*Xtruct2, error)              { return x, nil }
func (handler) TestList(_ ctx, x []int32) ([]int32, error)                { return x, nil }
func (handler) TestSet(_ ctx, x []int32) ([]int32, error)                 { return x, nil }
func (handler) TestMap(_ ctx, x map[int32]int32) (map[int32]int32, error) { return x, nil }

func (handler) TestStringMap(_ ctx, x map[string]string) (map[string]string, error) { return x, nil }

func (handler) TestMapMap(ctx, int32) (map[int32]map[int32]int32, error) {
	return map[int32]map[int32]int32{-4: {-4: -4, -3: -3, -2: -2, -1: -1}, 4: {1: 1, 2: 2, 3: 3, 4: 4}}, nil
}

func (handler) TestInsanity(_ ctx, x *Insanity) (map[UserId]map[Numberz]*Insanity, error) {
	return map[UserId]map[Numberz]*Insanity{1: {Numberz_TWO: x, Numberz_THREE: x}, 2: {Numberz_SIX: {}}}, nil
}

func (handler) TestMulti(_ ctx, a int8, b int32, c int64, _ map[int16]string, _ Numberz, _ UserId) (*Xtruct, error) {
	return &Xtruct{StringThing: "Hello2", ByteThing: a, I32Thing: b, I64Thing: c}, nil
}

func (handler) TestException(_ ctx, arg string) error {
	return map[string]error{"Xception": &Xception{ErrorCode: 1001, Message: arg}, "TException": errors.New(arg)}[arg]
}

func (handler) TestMultiException(_ ctx, arg0, arg1 string) (*Xtruct, error) {
	return &Xtruct{StringThing: arg1}, map[string]error{
		"Xception":  &Xception{ErrorCode: 1001, Message: "This is an Xception"},
		"Xception2": &Xception2{ErrorCode: 2002, StructThing: &Xtruct{StringThing: "This is an Xception2"}},
	}[arg0]
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type job struct{ transport, protocol, link, naming, place string }

func (j job) address() (network, address string) {
	if j.link == "unix" {
		return "unix", j.place
	}
	return "tcp", "127.0.0.1:" + j.place
}

func (j job) protocols() thrift.TProtocolFactory {
	if strings.HasPrefix(j.transport, "header") {
		id := map[string]thrift.THeaderProtocolID{"compact": thrift.THeaderProtocolCompact}[j.protocol]
		return thrift.NewTHeaderProtocolFactoryConf(&thrift.TConfiguration{THeaderProtocolID: &id})
	}
	return map[string]thrift.TProtocolFactory{
		"binary":     thrift.NewTBinaryProtocolFactory(true, true),
		"old-binary": thrift.NewTBinaryProtocolFactory(false, false),
		"compact":    thrift.NewTCompactProtocolFactory(),
		"json":       thrift.NewTJSONProtocolFactory(),
	}[j.protocol]
}

func (j job) transports() thrift.TTransportFactory {
	plain := thrift.NewTTransportFactory()
	framed, buffered := thrift.NewTFramedTransportFactory(plain), thrift.NewTBufferedTransportFactory(4096)
	return map[string]thrift.TTransportFactory{
		"framed":        framed,
		"unframed":      buffered,
		"framed-zlib":   thrift.NewTZlibTransportFactoryWithFactory(6, framed),
		"unframed-zlib": thrift.NewTZlibTransportFactoryWithFactory(6, buffered),
		"header":        plain,
		"header-zlib":   plain,
	}[j.transport]
}

func tlsConfig(name string) *tls.Config {
	ca := x509.NewCertPool()
	ca.AppendCertsFromPEM(must(os.ReadFile("../ca.pem")))
	return &tls.Config{
		Certificates: []tls.Certificate{must(tls.LoadX509KeyPair("../"+name+".pem", "../"+name+".key"))},
		RootCAs:      ca, ClientCAs: ca, ClientAuth: tls.RequireAndVerifyClientCert, ServerName: "localhost",
	}
}

// Apache's own listener for TLS does not tell which port it got.
type listener struct{ net.Listener }

func (l listener) Listen() error    { return nil }
func (l listener) Interrupt() error { return l.Close() }

func (l listener) Accept() (thrift.TTransport, error) {
	return thrift.NewTSocketFromConnConf(must(l.Listener.Accept()), nil), nil
}

func (j job) serve() {
	var processor thrift.TProcessor = NewThriftTestProcessor(handler{})
	if j.naming == "multiplexed" {
		services := thrift.NewTMultiplexedProcessor()
		services.RegisterProcessor("ThriftTest", processor)
		processor = services
	}
	socket := must(net.Listen(j.address()))
	if j.link == "tls" {
		socket = tls.NewListener(socket, tlsConfig("server"))
	}
	if j.transport == "http" {
		go http.Serve(socket, http.HandlerFunc(thrift.NewThriftHandlerFunc(processor, j.protocols(), j.protocols())))
	} else {
		server := thrift.NewTSimpleServer4(processor, listener{socket}, j.transports(), j.protocols())
		server.SetLogger(thrift.NopLogger)
		go server.Serve()
	}
	fmt.Println(socket.Addr())
}

func (j job) dial(string, string) (net.Conn, error) {
	socket := must(net.Dial(j.address()))
	if j.link == "tls" {
		socket = tls.Client(socket, tlsConfig("client"))
	}
	return socket, nil
}

func (j job) connect() thrift.TTransport {
	if j.transport == "http" { // The dialler adds TLS.
		options := thrift.THttpClientOptions{Client: &http.Client{Transport: &http.Transport{Dial: j.dial}}}
		return must(thrift.NewTHttpClientWithOptions("http://localhost/", options))
	}
	return must(j.transports().GetTransport(thrift.NewTSocketFromConnConf(must(j.dial("", "")), nil)))
}

func (j job) relay(input *bufio.Scanner) {
	transport := j.connect()
	defer transport.Close()
	protocol := j.protocols().GetProtocol(transport)
	if j.transport == "header-zlib" {
		must(0, protocol.(*thrift.THeaderProtocol).AddTransform(thrift.TransformZlib))
	}
	if j.naming == "multiplexed" {
		protocol = thrift.NewTMultiplexedProtocol(protocol, "ThriftTest")
	}
	processor := NewThriftTestProcessor(NewThriftTestClient(thrift.NewTStandardClient(protocol, protocol)))
	for input.Scan() && input.Text() != "" {
		call, reply := thrift.NewTMemoryBuffer(), thrift.NewTMemoryBuffer()
		call.Write(must(hex.DecodeString(input.Text())))
		processor.Process(context.Background(), thrift.NewTBinaryProtocolConf(call, nil), thrift.NewTBinaryProtocolConf(reply, nil))
		fmt.Println(hex.EncodeToString(reply.Bytes()))
	}
}

func main() {
	input := bufio.NewScanner(os.Stdin)
	input.Buffer(nil, 1<<24)
	for input.Scan() {
		words := strings.SplitN(input.Text(), " ", 5)
		j := job{words[0], words[1], words[2], words[3], words[4]}
		if os.Args[1] == "server" {
			j.serve()
		} else {
			j.relay(input)
		}
	}
}
