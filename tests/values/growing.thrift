struct Label {
  1: set<i32> codes
  2: string name
}

struct Tables {
  1: list<i64> numbers
  2: map<string, i32> by_name
  3: map<i64, i32> by_number
  4: set<double> reals
  5: set<Label> labels
}
