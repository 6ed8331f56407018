proto_deps = [job_dep]
proto_dep = declare_dependency(
  link_with: static_library('proto',
    files('codecs.c', 'outbox.c', 'packet.c', 'packet_queue.c', 'record.c', 'relay.c', 'seat.c'),
    include_directories: src, dependencies: proto_deps),
  include_directories: src, dependencies: proto_deps,
)
