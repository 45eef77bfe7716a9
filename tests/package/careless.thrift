service Careless {
  /** Keeps `name`, and returns the name that the call before had kept. */
  string swap(1: string name)

  /** Answers, and answers the call before once more. */
  i32 again(1: i32 number)

  /** Writes `count` numbers to memory for one. */
  void fill(1: i32 count)
}
