add_executable(glib-daemon daemon.c)
spry_generate(glib-daemon journal.thrift)
