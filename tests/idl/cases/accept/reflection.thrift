// What tables record. This text reaches the C as text: "quotes", \, */, ??/, %s, é, and a line of more than one hundred and twenty bytes.
include "inc/left.thrift"
include "./inc/base.thrift"
include "inc/nothing.thrift"

service Marked extends left.Flapper {
  void bare() (idempotent)
  void spelt() throws (1: base.Gone gone) (other = "x", idempotent = "true")
  oneway void both() (idempotent = "1")
  void denied() (idempotent = "false")
  void unmarked(1: i32 number (idempotent)) (idempotent.not)
} (idempotent)
