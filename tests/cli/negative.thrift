// Compiled with --allow-neg-keys.
struct Terms {
  i32 a
  -5: i32 b
  i32 c
}

union Sum {
  0: i32 zero = 7
  -3: string other
}

service Negative {
  Sum sum(-2: Terms terms)
}
