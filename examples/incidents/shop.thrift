/** Thrown when the cache cannot be asked. */
exception Unavailable {
  1: string why
}

/** The service of both incidents. Only `price` depends on the cache. */
service Shop {
  i32 price(1: i32 item) throws (1: Unavailable unavailable)
  i32 search(1: i32 item)
  i32 checkout(1: i32 item)
}
