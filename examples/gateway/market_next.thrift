/** A later market.thrift, whose products have a price. */

struct Product {
  1: i64 id
  2: string name
  3: optional i32 cents
}

struct Offer {
  1: Product product
  2: string label
}

exception NoSuchProduct {
  1: i64 id
}

service Catalog {
  Product find(1: i64 id) throws (1: NoSuchProduct missing) (idempotent)
}

service Warehouse {
  map<i64, i32> count(1: list<i64> ids) (idempotent)
}

service Gateway {
  list<Offer> offers(1: list<i64> ids) throws (1: NoSuchProduct missing) (idempotent)
}
