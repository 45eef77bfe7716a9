// What tables record.
include "inc/left.thrift"
include "./inc/base.thrift"
include "inc/nothing.thrift"

/** Neither this
    nor the comments below are carried. */
const/**/string /* a */ /* b */ TEXT = /*
*/ "\"quotes\", \\, */, ??/, %s, é, // and # and /* and a line of more than one hundred and twenty bytes, all of which stay text" # "
  /* a */ // b
const string OTHER = '\'#' // '

service Marked extends left.Flapper {
  void bare() (idempotent)
  void spelt() throws (1: base.Gone gone) (other = "x", idempotent = "true")
  oneway void both() (idempotent = "1")
  void denied() (idempotent = "false")
  void unmarked(1: i32 number (idempotent)) (idempotent.not)
} (idempotent)
