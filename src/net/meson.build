net_deps = [access_dep, os_dep, zmq, czmq, sodium, blosc, microhttpd, threads]
net_dep = declare_dependency(
  link_with: static_library('net',
    files(
      'address.c', 'compression.c', 'directory.c', 'key.c', 'listener.c', 'net.c', 'peer.c', 'poller.c', 'ring_file.c', 'search.c', 'socket.c',
      'gate.c', 'http.c', 'wire.c',
    ),
    include_directories: src, dependencies: net_deps),
  include_directories: src, dependencies: net_deps,
)
