/** Writes down each call that it runs. */
service Ledger {
  void record(1: i64 id)
  void look(1: i64 id) (idempotent)
  oneway void post(1: i64 id)
}
