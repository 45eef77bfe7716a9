/** What matrix.thrift includes. */

typedef i64 Amount

enum Colour { RED = 1, BLUE = 2147483647 }

struct Scalars {
  1: bool flag
  2: i8 tiny
  3: i16 small
  4: i32 medium
  5: Amount large
  6: double real
  7: string text
  8: binary blob
  9: Colour colour
}

exception Refused {
  1: i32 code
  2: string why
}

service Basics {
  void ping()

  /** Returns a - b. */
  Amount subtract(1: Amount a, 2: Amount b)

  /** Stores `amount`, which `noted` then returns. */
  oneway void note(1: Amount amount)
  Amount noted()
}
