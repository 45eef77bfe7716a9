struct Point {
  1: i32 x
}

struct Parcel {
  1: string text
  2: list<i64> numbers
  3: list<Point> points
  4: map<i32, string> names
  5: optional Parcel inner
}

service Careless {
  /** Keeps `name`, and returns the name that the call before had kept. */
  string swap(1: string name)

  /** Answers, and answers the call before once more. */
  i32 again(1: i32 number)

  /** Writes `count` numbers to memory for one. */
  void fill(1: i32 count)

  /** Keeps `parcel`, and returns a part of the one that the call before had kept. */
  Parcel trade(1: Parcel parcel)
}
