/** Every type of Apache Thrift 0.17. There is no list of sets, which its c_glib stubs read as empty. */

include "basics.thrift"

union Choice {
  1: i64 number
  2: string text
  3: basics.Scalars scalars
}

struct Presence {
  1: required i32 always
  2: optional i32 number
  3: optional string text
  4: optional bool flag
}

/** Ids 10, 25 and 41 rise by 15 and 16, on either side of the most that compact's short field header holds. */
struct Everything {
  1: list<basics.Scalars> scalars
  2: list<bool> flags
  3: list<i8> tinies
  4: list<i16> smalls
  5: list<i64> larges
  6: list<double> reals
  7: list<string> texts
  8: list<list<i32>> runs
  9: list<Choice> choices
  10: list<Presence> presences
  25: set<string> names
  41: set<i64> numbers
  42: map<string, i32> no_counts
  43: map<i64, basics.Colour> colours
  44: map<string, map<i32, list<string>>> nested
  45: map<i16, bool> switches
  46: map<double, basics.Scalars> by_real
  47: list<binary> blobs
  48: Choice choice
  49: list<basics.Colour> palette
  50: set<basics.Colour> shades
  51: map<basics.Colour, string> by_colour
  32767: binary bulk
}

exception Missing {
  1: Choice wanted
}

service Matrix extends basics.Basics {
  /** Returns the sample, which the server read from its file. */
  Everything stated()

  /** Returns `value`. */
  Everything mirror(1: Everything value)

  /** Throws Refused{code, "refusé"}, or for code 0 Missing{number: -1}. */
  void refuse(1: i32 code) throws (1: basics.Refused refused, 2: Missing missing)

  /** Fails with an undeclared error, "as asked". */
  void fail()
}
