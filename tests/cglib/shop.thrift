include "base.thrift"

enum Size { NONE = 0, SMALL = 1, LARGE = 5 }

struct Label { 1: string text }

struct Part {
  1: required i32 id
  2: optional binary image
  3: list<string> tags
  4: map<string, Label> labels
}

struct Order {
  1: list<Part> parts
  2: set<i32> codes
  3: list<Label> labels
  4: list<set<i32>> groups
  5: optional map<Size, string> names
  6: optional set<Size> sizes
  7: optional map<double, i32> by_weight
  8: optional map<set<i32>, string> by_group
  9: optional map<i32, set<i32>> groups_by_id
  10: optional list<map<i32, i32>> tallies
  11: optional bool urgent
  12: optional i8 floor
  13: optional i16 aisle
}

exception Gone { 1: i32 code }

service Shop extends base.Base {
  Order mirror(1: Order order)
  /** Returns `releases` once the test has released it that often. */
  i32 hold(1: i32 releases)
  /** Adds to a balance that all shops share and none locks, and returns it. */
  i32 deposit(1: i32 amount)
  /** Acts in the way that `how` picks. */
  string act(1: i32 how) throws (1: Gone gone)
  oneway void note(1: i32 how)
  void unwritten()
  /** These return their argument. */
  Size sameSize(1: Size size)
  list<Size> sameSizes(1: list<Size> shoeSizes)
  double sameWeight(1: double weight)
  /** Returns an order with `maps` tallies of `entries` each, whose `sizes` has NONE if `maps` is 0. */
  Order tally(1: i32 maps, 2: i32 entries)
}
