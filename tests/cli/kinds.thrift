// What the tests of `spry call` send. Apache's compiler must read it too, so uuids are elsewhere.
enum Colour { RED = 1, GREEN = 2 }
typedef i64 Id

struct Point {
  1: required i32 x
  2: i32 y = 7
  3: optional string label
}

union Shape {
  1: Point point
  2: double radius
}

union Preset {
  2: bool flag
  3: i32 n = 1
  4: string text
}

struct Tree {
  1: optional Tree next
  2: optional map<string, list<Tree>> kids
}

struct All {
  20: bool flag
  2: i8 tiny
  3: i16 small
  4: i32 medium
  5: Id large
  6: list<double> reals
  7: string text
  8: binary blob
  9: list<Colour> colours
  10: set<string> names
  11: list<Shape> shapes
  12: map<string, list<Point>> by_name
  13: map<i64, bool> by_id
  14: map<Colour, i8> by_colour
  15: map<double, string> by_real
  16: map<binary, i16> by_blob
  17: map<bool, Shape> by_flag
  18: Tree tree
  19: optional list<Preset> presets
}

exception Lost {
  1: Point where
}

exception Busy {}

service Kinds {
  All mirror(1: All value)
  void preset(1: i32 count = 3, 2: map<Colour, list<Point>> points = {Colour.GREEN: [{"x": 1}]},
              3: string text = "é", 4: Colour colour = Colour.RED)
  void lose(1: bool busy) throws (1: Lost lost, 2: Busy too_busy)
  string fail(1: string why)
  string name()
}
