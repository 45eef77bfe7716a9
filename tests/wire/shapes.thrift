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
