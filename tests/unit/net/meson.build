test('net', executable('test_net', files('test_net.c'), dependencies: [unit, net_dep]))
