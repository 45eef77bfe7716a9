project('calculator', 'c', meson_version: '>=0.58')

spry = dependency('spry', version: '>=0.1')
stubs = custom_target('stubs', input: 'calculator.thrift', output: ['all.c', 'calculator.h'], depfile: 'all.d',
  command: [find_program(spry.get_variable('spry')), 'gen', '@INPUT@', '-o', '@OUTDIR@',
            '--bundle', 'all', '--depfile', '@DEPFILE@'])

executable('calculator-server', 'server.c', stubs, dependencies: spry)
executable('calculator-client', 'client.c', stubs, dependencies: spry)
