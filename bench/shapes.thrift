// The values of bench-shapes.

struct Wide {
  1: i64 f1, 2: bool f2, 3: double f3, 4: string f4, 5: i32 f5, 6: i64 f6, 7: bool f7, 8: double f8, 9: string f9
  10: i32 f10, 11: i64 f11, 12: bool f12, 13: double f13, 14: string f14, 15: i32 f15, 16: i64 f16, 17: bool f17
  18: double f18, 19: string f19, 20: i32 f20, 21: i64 f21, 22: bool f22, 23: double f23, 24: string f24, 25: i32 f25
  26: i64 f26, 27: bool f27, 28: double f28, 29: string f29, 30: i32 f30, 31: i64 f31, 32: bool f32, 33: double f33
  34: string f34, 35: i32 f35, 36: i64 f36, 37: bool f37, 38: double f38, 39: string f39, 40: i32 f40
}

struct Sparse {
  1: optional i64 f1, 2: optional bool f2, 3: optional double f3, 4: optional string f4, 5: optional i32 f5
  6: optional i64 f6, 7: optional bool f7, 8: optional double f8, 9: optional string f9, 10: optional i32 f10
  11: optional i64 f11, 12: optional bool f12, 13: optional double f13, 14: optional string f14, 15: optional i32 f15
  16: optional i64 f16, 17: optional bool f17, 18: optional double f18, 19: optional string f19, 20: optional i32 f20
  21: optional i64 f21, 22: optional bool f22, 23: optional double f23, 24: optional string f24, 25: optional i32 f25
  26: optional i64 f26, 27: optional bool f27, 28: optional double f28, 29: optional string f29, 30: optional i32 f30
  31: optional i64 f31, 32: optional bool f32, 33: optional double f33, 34: optional string f34, 35: optional i32 f35
  36: optional i64 f36, 37: optional bool f37, 38: optional double f38, 39: optional string f39, 40: optional i32 f40
  41: optional i64 f41, 42: optional bool f42, 43: optional double f43, 44: optional string f44, 45: optional i32 f45
  46: optional i64 f46, 47: optional bool f47, 48: optional double f48, 49: optional string f49, 50: optional i32 f50
  51: optional i64 f51, 52: optional bool f52, 53: optional double f53, 54: optional string f54, 55: optional i32 f55
  56: optional i64 f56, 57: optional bool f57, 58: optional double f58, 59: optional string f59, 60: optional i32 f60
}

struct Point {
  1: required i32 x
  2: required i32 y
}

struct Line {
  1: Point start
  2: Point stop
}

// As in a catalogue's IDL: mostly strings, some of them required, and ids that have gaps.
struct Record {
  1: required string name
  2: required string owner
  3: i64 created
  5: string location
  6: optional string comment
  7: optional i32 retention
  10: bool is_temporary
  11: Point origin
}

// Each benchmark fills one field.
union Shape {
  1: list<Wide> wide
  2: list<Wide> reversed
  3: list<Sparse> sparse
  4: list<Line> nested
  5: map<i64, double> number_map
  6: map<string, string> string_map
  7: list<string> long_strings
  8: list<i32> numbers
  9: list<Record> records
}
