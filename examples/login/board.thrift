service Board {
  /** Returns the text, after the name of its author and the protection that it came with. */
  string sign(1: string text)
}
