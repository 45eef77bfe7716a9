// Sets and maps within each other, for test_walks.c.

struct Bag { 1: set<i32> numbers }

struct Bags {
  1: set<Bag> bags
  2: map<set<i32>, double> weights
  3: set<double> reals
  4: set<list<string>> rows
}

struct Nest { 1: set<Nest> inner, 2: i32 mark }
