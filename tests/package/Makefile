SPRY := $(shell pkg-config --variable=spry spry)
CFLAGS += -Istubs $(shell pkg-config --cflags spry)
LDLIBS += $(shell pkg-config --libs $(STATIC) spry)

all: calculator-server calculator-client

calculator-%: %.c stubs/all.c
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) -o $@

stubs/all.c: calculator.thrift
	$(SPRY) gen $< -o stubs --bundle all --depfile stubs/all.d

-include stubs/all.d
