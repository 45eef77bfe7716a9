// The types of the codec tests. samples.py writes them with Apache's library.

enum Colour {
  RED = 1
  GREEN = 2
}

struct Empty {}

struct Point {
  1: i32 x
  2: i32 y
}

struct Scalars {
  1: bool flag
  2: i8 tiny
  3: i16 small
  4: i32 medium
  5: i64 large
  6: double real
  7: string text
  8: binary blob
  9: Colour colour
}

struct Containers {
  1: list<bool> flags
  2: list<i8> tinies
  3: list<i16> smalls
  4: list<i32> mediums
  5: list<i64> larges
  6: list<double> reals
  7: set<string> texts
  8: map<string, bool> switches
  9: list<list<i32>> rows
  10: map<Point, list<Point>> routes
}

// Ids on each side of what the compact protocol can write as a delta. The first two fields get -1 and -2.
struct Ids {
  i32 minus_one
  i32 minus_two
  14: bool near
  30: bool far
  31: Point nested
  32: i32 after_nested
  32767: i32 last
}

struct Uuids {
  1: uuid one
  2: list<uuid> many
}

struct Order {
  1: required i32 id
  2: required list<i32> parts
  3: optional string note
  4: i32 weight = 7
  5: optional i32 limit = 5
}

union Choice {
  1: i32 number
  2: string text
  3: Point point
  4: list<i32> numbers
  5: bool flag
}

// Apache's Python sends a default beside whichever member was chosen.
union Preset {
  2: bool flag
  3: i32 n = 1
  4: string text
}

union Listed {
  1: Point point
  2: set<string> names = ["a", "b"]
}

struct Choices {
  1: Choice plain
  2: optional Choice maybe
}

struct Decision {
  1: required Choice choice
}

// Each holds the other, and so by pointer.
union Branch {
  1: Fork fork
}

struct Fork {
  1: optional Branch branch
}

struct Tree {
  1: optional Tree next
  2: list<Tree> listed
  3: map<i32, Tree> mapped
}

typedef list<list<list<list<list<list<list<Tower>>>>>>> Seven

// As deep as types go: 64 containers from one struct to the next.
struct Tower {
  1: list<list<list<list<list<list<list<list<list<list<list<list<list<list<list<list<list<list<list<
     list<list<list<list<list<list<list<list<list<list<list<list<list<list<list<list<list<list<list<
     list<list<list<list<list<list<list<list<list<list<list<list<list<list<list<list<list<map<i32, set<Seven
     >>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>> floors
  2: Seven stairs
}

// One byte on the wire, and a hundred times that in memory.
struct Crowd {
  1: list<Containers> members
}

struct Everything {
  1: Scalars scalars
  2: optional Containers containers
  3: optional Ids ids
  4: optional Uuids uuids
  5: list<Order> orders
  6: Choices choices
  7: optional Tree tree
  8: list<Empty> empties
  9: map<binary, Choice> keyed
}

// The containers that have quick ways of their own.
struct Plains {
  1: list<string> texts
  2: map<string, string> names
  3: map<string, i32> counts
  4: map<string, i64> totals
  5: map<string, double> means
  6: map<string, Point> places
  7: map<i64, string> labels
  8: map<i32, double> weights
  9: map<bool, i64> votes
  10: list<Colour> colours
  11: list<binary> blobs
}

// Whether a compact header can be a delta depends here on which fields are set.
struct Gaps {
  1: optional bool first
  16: optional bool near
  17: optional string text
  63: optional i64 short_id
  64: optional bool longer_id
  8191: required i16 needed
  8192: optional Gaps longest_id
  8193: bool last
}

// More fields than a word has bits, and more bytes in a row than one check for room covers.
struct Broad {
  1: optional double f1, 2: bool f2, 3: required i32 f3, 4: bool f4, 5: optional double f5, 6: optional string f6
  7: double f7, 8: bool f8, 9: i16 f9, 10: optional bool f10, 11: optional double f11, 12: double f12, 13: double f13
  14: bool f14, 15: optional i8 f15, 16: optional bool f16, 17: double f17, 18: i64 f18, 19: double f19
  20: optional bool f20, 21: optional bool f21, 22: optional bool f22, 23: optional double f23, 24: optional i32 f24
  25: optional double f25, 26: optional bool f26, 27: optional string f27, 28: optional bool f28
  29: optional double f29, 30: optional i16 f30, 31: optional double f31, 32: optional bool f32
  33: optional double f33, 34: optional bool f34, 35: optional double f35, 36: optional i8 f36
  37: optional double f37, 38: optional bool f38, 39: optional i64 f39, 40: required bool f40
  41: optional double f41, 42: bool f42, 43: double f43, 44: bool f44, 45: optional i32 f45, 46: optional bool f46
  47: double f47, 48: string f48, 49: double f49, 50: optional bool f50, 51: optional i16 f51, 52: bool f52
  53: double f53, 54: double f54, 55: optional double f55, 56: optional bool f56, 57: i8 f57, 58: bool f58
  59: double f59, 60: optional i64 f60, 61: optional double f61, 62: bool f62, 63: bool f63, 64: bool f64
  65: optional double f65, 66: required i32 f66, 67: double f67, 68: required bool f68
}

struct Varied {
  1: list<Plains> plains
  2: map<string, Gaps> gaps
  3: list<Broad> broads
  4: optional Fork fork
  5: optional Preset preset
  6: list<Decision> decisions
}
