enum Grade { LOW = 1, HIGH = 5 }

exception Fault { 1: string why }

struct Box {
  1: i32 width = 3
  2: list<i32> marks = [1, 2]
}

/** Its fields are not in the order of their ids. */
struct Crate {
  9: i8 tier
  1: list<string> tags = ["new"]
  2: map<string, i32> counts = { "a": 1 }
  3: set<i16> bays = [7]
  4: Box box = { "width": 9 }
  5: Grade grade = Grade.HIGH
  6: optional map<i64, list<Grade>> history = { 1: [Grade.LOW] }
  7: required list<bool> seals = [true]
}

union Pick {
  2: bool flag
  3: i32 n = 1
  4: string name
}

struct Index {
  1: map<i64, i64> by_id
  2: set<double> weights
  3: set<binary> digests
  4: set<string> names
  5: set<i32> codes
  6: list<map<i64, i64>> pages
  7: list<map<binary, i8>> chunks
}

struct Sticker { 1: i32 width }

const Sticker BigSticker = { "width": 40 }
const list<i32> PRIMES = [2, 3]

service Depot {
  /** These return their last argument, or one like it. */
  Crate sameCrate(1: Crate crate)
  list<i32> sameMarks(1: Grade grade = Grade.HIGH, 2: list<i32> marks = [1])
  Pick samePick(1: Pick pick)
  Fault sameFault(1: Fault fault)
  map<i64, i64> sameIds(1: map<i64, i64> ids)
  /** Returns how many entries its fields have. */
  i32 count(1: Index index)
  /** Returns a map that the handler keeps. */
  map<string, i32> stock()
  /** Calls Shop.version on `port`, through a spry client or a ThriftSocket. */
  i32 relay(1: i32 port, 2: bool by_socket)
}
