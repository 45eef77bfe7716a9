// On the wire `mirror` is that of tests/cglib/shop.thrift, so that one message serves for both kinds of stubs.

// Empty, it is one byte on the wire and 200 in memory.
struct Wide {
  1: string a, 2: string b, 3: string c, 4: string d, 5: string e, 6: string f
  7: string g, 8: string h, 9: string i, 10: string j, 11: string k, 12: string l
}

struct Load {
  1: list<Wide> wides
  5: map<i32, string> names
}

service Sink {
  Load mirror(1: Load load)
}
