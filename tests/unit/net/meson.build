test('net', executable('test_net', files('test_address.c', 'test_key.c', 'test_net.c', 'test_search.c', 'test_wire.c'),
  dependencies: [unit, net_dep]))
