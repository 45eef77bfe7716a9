SPRY := $(shell pkg-config --variable=spry spry)
CPPFLAGS += -Istubs $(shell pkg-config --cflags spry)
CXXFLAGS += -Wall -Wextra
LDLIBS += $(shell pkg-config --libs spry)

calculator: main.o stubs/all.o
	$(CXX) $(LDFLAGS) $^ $(LDLIBS) -o $@

main.o: stubs/all.c

stubs/all.c: ../tutorial/calculator.thrift
	$(SPRY) gen $< -o stubs --bundle all --depfile stubs/all.d

-include stubs/all.d
