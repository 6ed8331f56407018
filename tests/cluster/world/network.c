#include "model/fake_data.h"
#include "world/world.h"

#include <stdio.h>

enum { HEADER_BYTES = 100, GENERATION_BITS = 32 };
#define RETRANSMIT_US (200 * MILLISECOND)

/* A packet with no type is the news that the connection has closed. */
struct flight {
    struct packet packet;
    int64_t leaves_at, arrives_at;
    int64_t serial;
    int ports_ahead; /* that it has yet to queue for */
    uint32_t generation;
    bool is_other_version; /* why it has closed */
};

/* One lane, one way. */
struct pipe {
    struct wire *wire;
    enum lane lane;
    bool is_back;
    bool is_due, is_stalled;
    VEC(struct flight) flights;
};

/* All connections that one host ever dials to another, one after the other. */
struct wire {
    struct network *network;
    struct host *from, *to;
    size_t index;
    char address[sizeof((struct host *)0)->address]; /* that was dialled */
    uint32_t generation;
    int64_t to_life; /* of the process that took the connection; 0 until one has */
    struct pipe out[LANE_COUNT], back[LANE_COUNT];
};

/* A packet that has left its place in the order. */
struct straggler {
    struct pipe *pipe;
    struct flight flight;
};

void network_add(struct network *network, struct host *host)
{
    map_put(&network->hosts, hash_text(host->address), host);
}

static void drop_from(struct pipe *pipe, int64_t leaves_after)
{
    while (pipe->flights.count && vec_last(&pipe->flights)->leaves_at > leaves_after)
        packet_unref(&pipe->flights.at[--pipe->flights.count].packet);
}

static void pipe_free(struct pipe *pipe)
{
    drop_from(pipe, -1);
    vec_free(&pipe->flights);
}

void network_free(struct network *network)
{
    vec_each (wire, &network->wires) {
        for (int lane = 0; lane < LANE_COUNT; lane++) {
            pipe_free(&(*wire)->out[lane]);
            pipe_free(&(*wire)->back[lane]);
        }
        map_free(&(*wire)->from->wires);
        free(*wire);
    }
    vec_each (straggler, &network->stragglers)
        packet_unref(&straggler->flight.packet);
    vec_each (path, &network->paths)
        free(*path);
    vec_free(&network->paths);
    vec_free(&network->stragglers);
    vec_free(&network->switches);
    vec_free(&network->wires);
    vec_free(&network->stalled);
    map_free(&network->hosts);
}

static struct host *sender_of(const struct pipe *pipe)
{
    return pipe->is_back ? pipe->wire->to : pipe->wire->from;
}

static struct host *receiver_of(const struct pipe *pipe)
{
    return pipe->is_back ? pipe->wire->from : pipe->wire->to;
}

static const struct host *machine_of(const struct host *host)
{
    return host->runs_on ? host->runs_on : host;
}

static bool is_blocked(const struct pipe *pipe)
{
    bool has_moved = pipe->wire->to->has_moved && strcmp(pipe->wire->address, pipe->wire->to->address) != 0;
    const struct host *sender = machine_of(sender_of(pipe)), *receiver = machine_of(receiver_of(pipe));
    int firewall = pipe->wire->to->firewall;
    if (firewall && firewall != machine_of(pipe->wire->from)->firewall)
        return true;
    return has_moved || receiver->is_powered_off || (sender->mute & receiver->deaf) ||
           (machine_of(pipe->wire->from)->barred & pipe->wire->to->walled);
}

/* What has left the host by then may still arrive. */
static void end_connection(struct wire *wire, int64_t cut_at)
{
    wire->generation++;
    wire->to_life = 0;
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        drop_from(&wire->out[lane], wire->out[lane].is_stalled ? -1 : cut_at);
        drop_from(&wire->back[lane], -1);
    }
}

static void pump(void *subject, int64_t detail);

static void await_first(struct pipe *pipe, int64_t delay_us)
{
    struct agenda *agenda = &pipe->wire->network->world->agenda;
    if (pipe->is_due || pipe->is_stalled || !pipe->flights.count || pipe->flights.at[0].ports_ahead)
        return;
    pipe->is_due = true;
    agenda_after(agenda, max64(pipe->flights.at[0].arrives_at - agenda->now, delay_us), pump, pipe, 0);
}

static void report_closed(struct wire *wire, bool is_other_version)
{
    int64_t now = wire->network->world->agenda.now;
    struct pipe *pipe = &wire->back[LANE_CONTROL];
    vec_push(&pipe->flights, (struct flight){.packet = {.header = {0}},
                                             .leaves_at = now,
                                             .arrives_at = now + wire->network->latency_us,
                                             .generation = wire->generation,
                                             .is_other_version = is_other_version});
    await_first(pipe, 0);
}

static int64_t control_bytes(const struct packet *packet)
{
    return HEADER_BYTES +
           (int64_t)(buf_size(packet->body) + (fake_data_read(packet->bulk) ? 0 : buf_size(packet->bulk)));
}

static void hand_over(struct pipe *pipe, const struct flight *flight)
{
    struct wire *wire = pipe->wire;
    struct host *host = receiver_of(pipe);
    uint64_t route = (wire->index * LANE_COUNT + pipe->lane + 1) << GENERATION_BITS | flight->generation;
    host->packets++;
    host->control_bytes += control_bytes(&flight->packet);
    if (wire->network->world->detail >= DETAIL_PACKETS)
        world_trace(wire->network->world, host->name, "gets %s from %s", packet_name(&flight->packet),
                    sender_of(pipe)->name);
    host->receive(host, &(struct event){.kind = EVENT_PACKET,
                                        .packet = &flight->packet,
                                        .route = pipe->is_back ? 0 : route,
                                        .address = pipe->is_back ? wire->address : NULL,
                                        .key = sender_of(pipe)->key ? sender_of(pipe)->key : KEY_ID_FIRST});
}

static void arrive(struct pipe *pipe, const struct flight *flight)
{
    struct wire *wire = pipe->wire;
    bool is_current = flight->generation == wire->generation;
    if (pipe->is_back && !is_current)
        return;
    if (!flight->packet.header.type) {
        end_connection(wire, wire->network->world->agenda.now);
        bool refused = flight->is_other_version && wire->from->is_listening; /* a client just moves on */
        wire->from->receive(wire->from,
                            &(struct event){.kind = refused ? EVENT_OTHER_VERSION : EVENT_DOWN,
                                            .address = wire->address,
                                            .text = refused ? "another version" : "connection closed"});
    } else if (!pipe->is_back && wire->to->is_listening && wire->to->protocol != wire->from->protocol) {
        if (is_current)
            report_closed(wire, true);
    } else if (pipe->is_back) {
        hand_over(pipe, flight);
    } else if (wire->to->is_listening && (!is_current || !wire->to_life || wire->to_life == wire->to->life)) {
        wire->to_life = is_current ? wire->to->life : wire->to_life;
        hand_over(pipe, flight);
    } else if (is_current) {
        report_closed(wire, false);
    }
}

static void pump(void *subject, int64_t detail)
{
    (void)detail;
    struct pipe *pipe = subject;
    struct network *network = pipe->wire->network;
    while (pipe->flights.count && !pipe->flights.at[0].ports_ahead &&
           pipe->flights.at[0].arrives_at <= network->world->agenda.now) {
        struct flight flight = pipe->flights.at[0];
        bool blocked = is_blocked(pipe);
        if (blocked && flight.generation == pipe->wire->generation) {
            pipe->is_stalled = true;
            vec_push(&network->stalled, pipe);
            break;
        }
        vec_shift(&pipe->flights, 1);
        if (!blocked)
            arrive(pipe, &flight);
        packet_unref(&flight.packet);
    }
    pipe->is_due = false;
    await_first(pipe, 0);
}

void network_retry(struct network *network)
{
    vec_each (pipe, &network->stalled) {
        (*pipe)->is_stalled = false;
        await_first(*pipe, world_between(network->world, 0, RETRANSMIT_US));
    }
    network->stalled.count = 0;
}

static void straggle(void *subject, int64_t index)
{
    struct network *network = subject;
    struct straggler straggler = network->stragglers.at[index];
    network->stragglers.at[index].flight.packet = (struct packet){0};
    if (!is_blocked(straggler.pipe))
        arrive(straggler.pipe, &straggler.flight);
    packet_unref(&straggler.flight.packet);
}

/* Returns whether the packet also goes its usual way. */
static bool disturb(struct network *network, struct pipe *pipe, struct flight flight)
{
    struct world *world = network->world;
    enum { LOST, LATE, DOUBLED } fate = world_between(world, LOST, DOUBLED);
    if (fate != LOST) {
        flight.packet = packet_ref(&flight.packet);
        agenda_after(&world->agenda, world_spread(world, MILLISECOND, 3 * world->timeout_us), straggle,
                     network, (int64_t)network->stragglers.count);
        vec_push(&network->stragglers, (struct straggler){.pipe = pipe, .flight = flight});
    }
    return fate == DOUBLED;
}

static int64_t sending_us(const struct network *network, const struct packet *packet)
{
    return (int64_t)((double)(buf_size(packet->body) + buf_size(packet->bulk)) / network->bytes_per_us);
}

/* A packet's first byte has reached the next port. It passes on as soon as that port begins to send it. */
static void reach_port(void *subject, int64_t serial)
{
    struct pipe *pipe = subject;
    struct network *network = pipe->wire->network;
    struct host *to = receiver_of(pipe);
    int64_t *ports[] = {&to->down_free_at, &network->switches.at[to->on_switch].down_free_at,
                        &network->switches.at[sender_of(pipe)->on_switch].up_free_at};
    int64_t now = network->world->agenda.now;
    vec_each (flight, &pipe->flights) {
        if (flight->serial != serial)
            continue;
        int64_t *free_at = ports[--flight->ports_ahead], begins_at = max64(now, *free_at);
        *free_at = begins_at + sending_us(network, &flight->packet);
        flight->arrives_at = max64(flight->arrives_at, *free_at + network->latency_us);
        if (flight->ports_ahead)
            agenda_after(&network->world->agenda, begins_at - now, reach_port, pipe, serial);
    }
    await_first(pipe, 0);
}

static void launch(struct network *network, struct pipe *pipe, const struct packet *packet)
{
    struct world *world = network->world;
    struct host *host = sender_of(pipe);
    int64_t now = world->agenda.now;
    int64_t takes_us = sending_us(network, packet);
    struct flight flight = {.packet = *packet,
                            .leaves_at = pipe->lane == LANE_BULK && packet->header.type != MSG_ACK
                                             ? max64(now, host->free_at)
                                             : now,
                            .generation = pipe->wire->generation};
    host->free_at = max64(now, host->free_at) + takes_us;
    host->packets++;
    host->control_bytes += control_bytes(packet);
    host->relayed_bytes += pipe->is_back && packet->header.via ? (int64_t)buf_size(packet->bulk) : 0;
    flight.arrives_at =
        flight.leaves_at + takes_us + world_between(world, network->latency_us, 2 * network->latency_us);
    struct host *to = receiver_of(pipe);
    if (to->choked_bytes_per_us > 0 && pipe->lane == LANE_BULK)
        flight.arrives_at = to->unchoked_at =
            max64(flight.arrives_at, to->unchoked_at) +
            (int64_t)((double)buf_size(packet->bulk) / to->choked_bytes_per_us);
    if (network->packet_fault_rate > 0 && world_chance(world, network->packet_fault_rate) &&
        !disturb(network, pipe, flight))
        return;
    if (network->switches.count && pipe->lane == LANE_BULK && packet->bulk) {
        flight.serial = ++network->flights;
        flight.ports_ahead = host->on_switch == to->on_switch ? 1 : 3;
        agenda_after(&world->agenda, flight.leaves_at - now, reach_port, pipe, flight.serial);
    }
    flight.packet = packet_ref(packet);
    vec_push(&pipe->flights, flight);
    await_first(pipe, 0);
}

static struct wire *wire_to(struct network *network, struct host *from, const char *address)
{
    uint64_t key = hash_text(address);
    struct wire *wire = map_get(&from->wires, key);
    struct host *to = wire ? NULL : map_get(&network->hosts, key);
    if (!to)
        return wire;
    wire = mem_zeroed(1, sizeof *wire);
    *wire = (struct wire){.network = network, .from = from, .to = to, .index = network->wires.count};
    snprintf(wire->address, sizeof wire->address, "%s", address);
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        wire->out[lane] = (struct pipe){.wire = wire, .lane = lane};
        wire->back[lane] = (struct pipe){.wire = wire, .lane = lane, .is_back = true};
    }
    map_put(&from->wires, key, wire);
    vec_push(&network->wires, wire);
    return wire;
}

const char *network_keep_address(struct network *network, const char *address)
{
    const struct host *host = map_get(&network->hosts, hash_text(address));
    if (!relay_path_id(address))
        return host ? host->address : NULL;
    vec_each (path, &network->paths)
        if (!strcmp(*path, address))
            return *path;
    vec_push(&network->paths, mem_text(address));
    return *vec_last(&network->paths);
}

void network_send(struct network *network, struct host *from, const char *address,
                  const struct packet *packet)
{
    struct packet addressed = *packet;
    uint64_t beyond = relay_path_id(address);
    struct wire *wire = wire_to(network, from, beyond ? relay_plain_address(address).text : address);
    addressed.header.to = beyond ? beyond : packet->header.to;
    if (wire)
        launch(network, &wire->out[packet->header.lane], &addressed);
    else
        world_fail(network->world, "%s dials \"%s\", which is nobody's address", from->name, address);
}

void network_reply(struct network *network, struct host *from, uint64_t route, const struct packet *packet)
{
    size_t index = (route >> GENERATION_BITS) - 1;
    struct wire *wire = network->wires.at[index / LANE_COUNT];
    if (wire->generation == (uint32_t)route && wire->to_life == from->life)
        launch(network, &wire->back[index % LANE_COUNT], packet);
}

void network_hang_up(struct network *network, struct host *from, const char *address)
{
    struct wire *wire = map_get(
        &from->wires, hash_text(relay_path_id(address) ? relay_plain_address(address).text : address));
    if (wire)
        end_connection(wire, network->world->agenda.now);
}

void network_move(struct network *network, struct host *host, const char *address)
{
    snprintf(host->address, sizeof host->address, "%s", address);
    host->has_moved = true;
    network_add(network, host);
    vec_each (wire, &network->wires)
        if ((*wire)->from == host)
            end_connection(*wire, -1);
}

void network_reset(struct network *network, struct host *host)
{
    vec_each (wire, &network->wires) {
        if ((*wire)->to == host && (*wire)->to_life == host->life) {
            (*wire)->to_life = -1;
            report_closed(*wire, false);
        }
    }
}

void network_close(struct network *network, struct host *host, bool flushes)
{
    host->is_listening = false;
    host->free_at = 0;
    vec_each (wire, &network->wires)
        if ((*wire)->from == host)
            end_connection(*wire, flushes ? NEVER : network->world->agenda.now - network->latency_us);
    if (!host->is_powered_off)
        network_reset(network, host);
}
