// Every kind of type, constant and default that Apache's Python generator can express.
include "../library.thrift"

enum Level { LOW = -1, MIDDLE, HIGH = 0x7fffffff, SAME = 0 }
typedef i64 Id
typedef list<Id> Ids
typedef library.Book Volume

const bool YES = true
const i8 TINY = -128
const i16 TEN = 010
const i32 HEX = -0x7f
const i64 LEAST = -9223372036854775807
const double WHOLE = 3
const double SMALL = -1.25e-3
const string TEXT = "\"é\"\t'\\ ??/ */"
const binary RAW = "bytes"
const Level NAMED = Level.HIGH
const Level NUMBERED = -1
const Id WIDENED = TINY
const Ids SOME = [3, 1, HEX, 3]
const set<string> WORDS = ["b", "a", "b"]
const map<Level, list<double>> TABLE = {Level.LOW: [], Level.HIGH: [1, 2.5]}
const map<string, i32> REPEATED = {"a": 1, "b": 2, "a": 3}
const library.Book EPIC = {"title": "Edda", "authors": ["Snorri"], "pageCount": 9}

struct Empty {}

struct Scalars {
  1: bool flag = true
  2: i8 tiny = TINY
  3: i16 small
  4: required i32 medium
  5: optional Id large = LEAST
  6: double real = 0.1
  7: string text = TEXT
  8: optional binary blob
  9: Level level = Level.HIGH
  300: optional bool far
}

union Either {
  1: Scalars scalars
  2: bool flag
  3: Ids ids
  4: Empty empty
}

struct Containers {
  1: list<bool> flags = [true, false]
  2: set<double> reals
  3: map<string, set<Level>> levels = {"x": [Level.LOW]}
  4: map<list<i16>, map<binary, Either>> byList
  5: map<Scalars, Volume> byStruct
  6: set<map<i8, bool>> maps
  7: optional list<list<Empty>> grid
  8: library.Catalog catalog
}

struct Tree {
  1: optional Tree next
  2: list<Tree> children
  3: optional Either leaf
}

exception Failure {
  1: string why = "unknown"
  2: optional Tree context
}

service Zoo extends library.Counter {
  Containers mix(2: Either either, 1: Ids ids = [HEX]) throws (1: Failure failure, 5: library.NotFound missing)
  void rest()
  oneway void tell(1: Level level = Level.LOW)
}
