/* ThriftTest on Apache's C++ library. test_cross.py says what a peer does. */
#include "ThriftTest.cpp"
#include "cross_types.cpp"

#include "../wiring.h"

#include <boost/algorithm/hex.hpp>

using namespace cross;

#define ECHO(method, ...)                                                                                              \
    __VA_ARGS__ method(__VA_ARGS__ thing) override {                                                                   \
        return thing;                                                                                                  \
    }
#define ECHO_OBJECT(method, ...)                                                                                       \
    void method(__VA_ARGS__ &result, const __VA_ARGS__ &thing) override {                                              \
        result = thing;                                                                                                \
    }

static Xception xception(const string &message) {
    Xception thrown;
    thrown.errorCode = 1001;
    thrown.message = message;
    return thrown;
}

struct Handler : ThriftTestNull {
    ECHO(testBool, bool)
    ECHO(testByte, int8_t)
    ECHO(testI32, int32_t)
    ECHO(testI64, int64_t)
    ECHO(testDouble, double)
    ECHO(testEnum, Numberz::type)
    ECHO(testTypedef, UserId)
    ECHO_OBJECT(testString, string)
    ECHO_OBJECT(testBinary, string)
    ECHO_OBJECT(testStruct, Xtruct)
    ECHO_OBJECT(testNest, Xtruct2)
    ECHO_OBJECT(testList, std::vector<int32_t>)
    ECHO_OBJECT(testSet, std::set<int32_t>)
    ECHO_OBJECT(testMap, std::map<int32_t, int32_t>)
    ECHO_OBJECT(testStringMap, std::map<string, string>)

    void testMapMap(std::map<int32_t, std::map<int32_t, int32_t>> &result, int32_t) override {
        for (int n = 1; n <= 4; n++) {
            result[-4][-n] = -n;
            result[4][n] = n;
        }
    }
    void testInsanity(std::map<UserId, std::map<Numberz::type, Insanity>> &result, const Insanity &argument) override {
        result[1][Numberz::TWO] = result[1][Numberz::THREE] = argument;
        result[2][Numberz::SIX] = {};
    }
    void testMulti(Xtruct &result, int8_t arg0, int32_t arg1, int64_t arg2, const std::map<int16_t, string> &,
                   Numberz::type, UserId) override {
        result.string_thing = "Hello2";
        result.byte_thing = arg0;
        result.i32_thing = arg1;
        result.i64_thing = arg2;
    }
    void testException(const string &arg) override {
        if (arg == "Xception")
            throw xception(arg);
        if (arg == "TException")
            throw TException(arg);
    }
    void testMultiException(Xtruct &result, const string &arg0, const string &arg1) override {
        if (arg0 == "Xception")
            throw xception("This is an Xception");
        if (arg0 == "Xception2") {
            Xception2 thrown;
            thrown.errorCode = 2002;
            thrown.struct_thing.string_thing = "This is an Xception2";
            throw thrown;
        }
        result.string_thing = arg1;
    }
};

static void relay(const Job &job) {
    auto protocol = connect(job);
    if (job.naming == "multiplexed")
        protocol = make_shared<TMultiplexedProtocol>(protocol, "ThriftTest");
    shared_ptr<TProcessor> processor = make_shared<ThriftTestProcessor>(make_shared<ThriftTestClient>(protocol));
    for (string line; std::getline(std::cin, line) && !line.empty();) {
        string bytes = boost::algorithm::unhex(line);
        auto call = make_shared<TMemoryBuffer>(reinterpret_cast<uint8_t *>(bytes.data()), bytes.size());
        auto reply = make_shared<TMemoryBuffer>();
        processor->process(make_shared<TBinaryProtocol>(call), make_shared<TBinaryProtocol>(reply), nullptr);
        cout << boost::algorithm::hex(reply->getBufferAsString()) << std::endl;
    }
}

int main(int, char **argv) {
    for (Job job; job.read();)
        if (argv[1] == string("server"))
            serve(job, "ThriftTest", make_shared<ThriftTestProcessor>(make_shared<Handler>()));
        else
            relay(job);
    std::_Exit(EXIT_SUCCESS); /* The servers' threads still use the globals. */
}
