// Compiled with --drop-unknown-fields.

union Narrow {
  2: string text
}

struct Strict {
  1: Narrow plain
}
