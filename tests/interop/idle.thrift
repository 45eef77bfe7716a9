/** The default service of a server that multiplexes, so that a call reaches Matrix only by that name. */
service Idle {
  void idle()
}
