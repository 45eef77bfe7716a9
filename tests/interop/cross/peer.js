// ThriftTest on Apache's Node library. test_cross.py says what a peer does.
"use strict";
const { once } = require("events");
const fs = require("fs");
const readline = require("readline");
const thrift = require("thrift");
const ThriftTest = require("ThriftTest");
const { Insanity, Numberz, Xception, Xception2, Xtruct } = require("cross_types");

const HOST = "127.0.0.1";
const role = process.argv[2];
const input = readline.createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const readLine = async () => (await input.next()).value;
const tls = {
    ca: fs.readFileSync("../ca.pem"), cert: fs.readFileSync(`../${role}.pem`), key: fs.readFileSync(`../${role}.key`),
    requestCert: true,
};

const methods = {
    testMapMap: () => ({ "-4": { "-4": -4, "-3": -3, "-2": -2, "-1": -1 }, 4: { 1: 1, 2: 2, 3: 3, 4: 4 } }),
    testInsanity: (x) => ({ 1: { [Numberz.TWO]: x, [Numberz.THREE]: x }, 2: { [Numberz.SIX]: new Insanity() } }),
    testMulti: (byte_thing, i32_thing, i64_thing) =>
        new Xtruct({ string_thing: "Hello2", byte_thing, i32_thing, i64_thing }),
    testException(message) {
        if (message === "Xception") throw new Xception({ errorCode: 1001, message });
        if (message === "TException") throw new Error(message);
    },
    testMultiException(arg0, arg1) {
        const text = `This is an ${arg0}`;
        if (arg0 === "Xception") throw new Xception({ errorCode: 1001, message: text });
        if (arg0 === "Xception2") throw new Xception2({ errorCode: 2002, struct_thing: { string_thing: text } });
        return new Xtruct({ string_thing: arg1 });
    },
};

function answer(name, ...args) {
    const done = args.pop();
    let outcome;
    try {
        outcome = [null, (methods[name] ?? ((thing) => thing))(...args)];
    } catch (thrown) {
        outcome = [thrown];
    }
    if (name !== "testOneway") done(...outcome);
}

// The processor passes a callback to a method whose length is not that of the IDL's arguments.
const handler = new Proxy({}, { get: (_, name) => Object.defineProperty(answer.bind(null, name), "length", { value: -1 }) });

const PROTOCOLS = {
    "binary": thrift.TBinaryProtocol,
    "old-binary": OldBinaryProtocol,
    "compact": thrift.TCompactProtocol,
    "json": thrift.TJSONProtocol,
};

function OldBinaryProtocol(transport) {
    thrift.TBinaryProtocol.call(this, transport, false, false);
}
OldBinaryProtocol.prototype = thrift.TBinaryProtocol.prototype;

function optionsOf(job) {
    return {
        transport: job.transport === "framed" ? thrift.TFramedTransport : thrift.TBufferedTransport,
        protocol: job.transport === "header" ? thrift.THeaderProtocol : PROTOCOLS[job.protocol],
    };
}

async function serve(job) {
    let processor = new ThriftTest.Processor(handler);
    if (job.naming === "multiplexed") {
        const services = new thrift.MultiplexedProcessor();
        services.registerProcessor("ThriftTest", processor);
        processor = services;
    }
    const security = job.link === "tls" ? { tls: { ...tls } } : {};
    const service = job.naming === "multiplexed" ? { processor } : { processor: ThriftTest, handler };
    const server = job.transport === "http"
        ? thrift.createWebServer({ services: { "/": { ...service, ...optionsOf(job) } }, ...security })
        : thrift.createMultiplexServer(processor, { ...optionsOf(job), ...security });
    await once(server.listen(job.link === "unix" ? job.place : { host: HOST, port: 0 }), "listening");
    console.log(`${server.address().port}`);
}

function connect(job) {
    const options = optionsOf(job);
    if (job.transport === "http")
        return job.link === "unix" ? thrift.createHttpUDSConnection(job.place, options)
            : thrift.createHttpConnection(HOST, job.place, { ...options, https: job.link === "tls", nodeOptions: tls });
    if (job.link === "tls")
        return thrift.createSSLConnection(HOST, job.place, { ...options, ...tls });
    return job.link === "unix" ? thrift.createUDSConnection(job.place, options)
        : thrift.createConnection(HOST, job.place, options);
}

async function relay(job) {
    const connection = connect(job);
    const processor = new ThriftTest.Processor(job.naming === "multiplexed"
        ? new thrift.Multiplexer().createClient("ThriftTest", ThriftTest, connection)
        : thrift.createClient(ThriftTest, connection));
    for (let line; (line = await readLine());) {
        const call = Buffer.from(line, "hex");
        const reply = await new Promise((resolve) => {
            const output = new thrift.TBinaryProtocol(new thrift.TBufferedTransport(undefined, resolve));
            processor.process(new thrift.TBinaryProtocol(new thrift.TFramedTransport(call)), output);
            if (call[3] === thrift.Thrift.MessageType.ONEWAY) resolve("");
        });
        console.log(reply.toString("hex"));
    }
    connection.end?.();
}

(async () => {
    for (let line; (line = await readLine());) {
        const [, transport, protocol, link, naming, place] = line.match(/(\S+) (\S+) (\S+) (\S+) (.*)/);
        await (role === "server" ? serve : relay)({ transport, protocol, link, naming, place });
    }
    process.exit(); // The servers would keep it running.
})();
