include "base.thrift"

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
}

exception Gone { 1: i32 code }

service Shop extends base.Base {
  Order mirror(1: Order order)
  /** Returns `releases` once the test has released it that often. */
  i32 hold(1: i32 releases)
  /** Acts in the way that `how` picks. */
  string act(1: i32 how) throws (1: Gone gone)
  oneway void note(1: i32 how)
  void unwritten()
}
