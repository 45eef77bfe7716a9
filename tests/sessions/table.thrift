/** Keeps a cursor and a keyspace for each connection. */
service Table {
  void seek(1: i32 row)
  oneway void skip(1: i32 rows)

  /** Returns the cursor, and moves it on. It starts at 0. */
  i32 next() (idempotent)

  void setKeyspace(1: string name)

  /** Empty until it is set. */
  string keyspace()

  /** The server's port. */
  i32 port()

  /** Opens the fixture's `started`, and waits for its `release`. */
  void hold() (idempotent)
}
