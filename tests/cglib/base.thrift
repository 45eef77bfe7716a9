service Base {
  i32 version()
}
