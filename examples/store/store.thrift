/** Thrown for a key that the store does not hold. */
exception NotFound {
  1: string key
}

/** A key-value store in memory. */
service Store {
  void put(1: string key, 2: string value)

  string get(1: string key) throws (1: NotFound not_found)

  /** Stands for slow work, such as writing to a disk: holds its worker for a while. Returns the number of keys. */
  i32 sync()
}
