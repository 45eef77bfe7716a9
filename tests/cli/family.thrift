include "kinds.thrift"

service Family extends kinds.Kinds {
  string own()
}

service Other {
  /** Holds its worker until `fifo` has been opened and closed. */
  void hold(1: string fifo)
  i32 name(1: i32 number)
  string only()
}
