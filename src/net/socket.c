#include "net/socket.h"

#include <pthread.h>
#include <sodium.h>
#include <sys/resource.h>

/* Named only in the temporary file API, but every libzmq from 4.3 on accepts it. */
#ifndef ZMQ_ZAP_ENFORCE_DOMAIN
#define ZMQ_ZAP_ENFORCE_DOMAIN 93
#endif

enum {
    MAX_SOCKETS = 32768, /* three for each of two lanes to 4,096 nodes, and some to spare */
    MAX_DESCRIPTORS = 65536,
    CURVE_OVERHEAD_BYTES = 64,
    /* For one connection. libzmq may count half as taken when they have left; the rest holds the largest
     * packet. Pieces share their bytes with the sender's copies. */
    QUEUED_MESSAGES = 40000,
    LISTEN_BACKLOG = 4096,
    STRANGER_PATIENCE_MS = 10000, /* how long a connection may hold a descriptor without proving itself */
    KEEPALIVE_IDLE_S = 120,       /* only to free the connections of machines that were switched off */
    KEEPALIVE_GAP_S = 30,
};

static void start_context(void)
{
    struct rlimit files;
    if (!getrlimit(RLIMIT_NOFILE, &files) && files.rlim_cur < MAX_DESCRIPTORS) {
        files.rlim_cur = files.rlim_max < MAX_DESCRIPTORS ? files.rlim_max : MAX_DESCRIPTORS;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    zsys_handler_set(NULL); /* must be CZMQ's first call, or it takes SIGINT and SIGTERM */
    zsys_init();
    zsys_set_logstream(NULL);
    zsys_set_io_threads(ROLE_COUNT);
    zsys_set_max_sockets(MAX_SOCKETS);
}

bool socket_start(struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (sodium_init() < 0 || !zmq_has("curve"))
        return error_set(error, EXIT_NO_GRID, "cannot encrypt links; install a libzmq built with libsodium");
    pthread_once(&once, start_context);
    return true;
}

/* CZMQ's own setters abort on failure. */
static bool set_bytes(void *socket, int option, const void *value, size_t size)
{
    return !zmq_setsockopt(socket, option, value, size);
}

bool socket_set(void *socket, int option, int value)
{
    return set_bytes(socket, option, &value, sizeof value);
}

static void *keep_if(bool ok, void *socket)
{
    if (!ok)
        socket_close(socket);
    return ok ? socket : NULL;
}

void *socket_open(int type)
{
    void *socket = zsys_socket(type, __FILE__, __LINE__);
    return keep_if(socket && socket_set(socket, ZMQ_LINGER, 0) && socket_set(socket, ZMQ_RCVTIMEO, 0) &&
                       socket_set(socket, ZMQ_SNDTIMEO, 0),
                   socket);
}

/* With the domain enforced, nobody gets in while there is no ZAP handler. */
static bool make_server(void *socket, const struct curve_keys *keys)
{
    return socket_set(socket, ZMQ_CURVE_SERVER, 1) &&
           set_bytes(socket, ZMQ_CURVE_SECRETKEY, keys->server.secret, KEY_BYTES) &&
           set_bytes(socket, ZMQ_ZAP_DOMAIN, SOCKET_ZAP_DOMAIN, strlen(SOCKET_ZAP_DOMAIN)) &&
           socket_set(socket, ZMQ_ZAP_ENFORCE_DOMAIN, 1) && socket_set(socket, ZMQ_ROUTER_MANDATORY, 1) &&
           socket_set(socket, ZMQ_BACKLOG, LISTEN_BACKLOG) &&
           socket_set(socket, ZMQ_HANDSHAKE_IVL, STRANGER_PATIENCE_MS);
}

/* The handshake has no time limit: a stopped peer is silent, not down. */
static bool make_client(void *socket, const struct curve_keys *keys)
{
    return set_bytes(socket, ZMQ_CURVE_SERVERKEY, keys->server.public, KEY_BYTES) &&
           set_bytes(socket, ZMQ_CURVE_PUBLICKEY, keys->client.public, KEY_BYTES) &&
           set_bytes(socket, ZMQ_CURVE_SECRETKEY, keys->client.secret, KEY_BYTES) &&
           socket_set(socket, ZMQ_HANDSHAKE_IVL, 0);
}

/* ZMTP heartbeats stay off: with a full receive queue they abort libzmq 4.3.4. */
void *socket_open_secure(enum socket_role role, const struct curve_keys *keys, bool ipv6)
{
    void *socket = socket_open(role == ROLE_LISTENER ? ZMQ_ROUTER : ZMQ_DEALER);
    uint64_t thread = (uint64_t)1 << role;
    int64_t largest = SOCKET_FRAME_BYTES + CURVE_OVERHEAD_BYTES;
    bool ok = socket && set_bytes(socket, ZMQ_AFFINITY, &thread, sizeof thread) &&
              set_bytes(socket, ZMQ_MAXMSGSIZE, &largest, sizeof largest) &&
              socket_set(socket, ZMQ_IPV6, ipv6) && socket_set(socket, ZMQ_SNDHWM, QUEUED_MESSAGES) &&
              socket_set(socket, ZMQ_TCP_KEEPALIVE, 1) &&
              socket_set(socket, ZMQ_TCP_KEEPALIVE_IDLE, KEEPALIVE_IDLE_S) &&
              socket_set(socket, ZMQ_TCP_KEEPALIVE_INTVL, KEEPALIVE_GAP_S) &&
              (role == ROLE_LISTENER ? make_server(socket, keys) : make_client(socket, keys));
    return keep_if(ok, socket);
}

void socket_close(void *socket)
{
    int cause = errno;
    if (socket)
        zsys_close(socket, __FILE__, __LINE__);
    errno = cause;
}

zframe_t *socket_receive(void *socket)
{
    zframe_t *frame = zframe_recv(socket);
    while (!frame && errno == EINTR)
        frame = zframe_recv(socket);
    return frame;
}

bool socket_send(void *socket, const void *data, size_t size, bool more)
{
    return TEMP_FAILURE_RETRY(zmq_send(socket, data, size, more ? ZMQ_SNDMORE : 0)) >= 0;
}
