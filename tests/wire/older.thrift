// Some types of shapes.thrift, as an earlier version of it might have had them.

struct OldPoint {
  2: i32 y
}

struct OldScalars {
  3: i16 small
  7: string text
}

struct OldOrder {
  1: required i32 id
  4: i32 weight = 7
}

union OldChoice {
  2: string text
  3: OldPoint point
}

struct OldChoices {
  1: OldChoice plain
  2: optional OldChoice maybe
}

struct OldTree {
  1: optional OldTree next
}

struct OldEverything {
  1: OldScalars scalars
  5: list<OldOrder> orders
  6: OldChoices choices
  7: optional OldTree tree
  9: map<binary, OldChoice> keyed
}

struct OldContainers {
  10: map<OldPoint, list<OldPoint>> routes
}

union Anchored {
  1: OldPoint origin = { "y": 0 }
  2: i32 number
}
