service Journal {
  /** Returns the line's number, once the line has been written. */
  i64 append(1: string line)

  /** The same, for a caller that does not wait. */
  oneway void post(1: string line)
}
