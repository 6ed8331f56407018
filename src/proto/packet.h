/* A packet is one message with its header and its bulk data. Nodes, clients, workers and the store all
 * speak in packets. */
#pragma once

#include "proto/clusters.h"
#include "proto/history.h"
#include "proto/keys.h"
#include "proto/orders.h"
#include "proto/peer.h"
#include "proto/relay.h"
#include "proto/tasks.h"

/* Nodes that differ in this refuse each other. The tests of upgrades build programs with another. */
#ifndef PROTOCOL_VERSION
#define PROTOCOL_VERSION 5
#endif

/* X(number, NAME, body). Numbers are never used again for something else. */
// clang-format off
#define MESSAGES(X) \
    X(1, WORK, work) X(2, WORK_DONE, work_done) \
    X(3, WORK_ALIVE, work_done) /* each second in which a long command gets on, with its unstalled_us so far */ \
    X(10, PUT, put) X(11, STORED, stored) X(12, GET, get) X(13, CHUNK, chunk) X(14, ERASE, erase) \
    X(15, INVENTORY_UPDATE, inventory_update) X(16, NOTE, note) \
    X(20, STATUS_REQUEST, tagged) X(21, STATUS, status) X(22, REDIRECT, redirect) X(23, REFUSAL, refusal) \
    X(24, LATER, later) X(25, SUBMIT, submit) X(26, SUBMITTED, submitted) X(27, POLL, poll) \
    X(28, NEWS, news) X(29, LOCATE, locate) X(30, LOCATED, located) X(31, COMMAND, command) \
    X(32, COMMAND_DONE, command_done) \
    X(90, QUEUE_REQUEST, queue_request) X(91, QUEUE_REPORT, queue_report) X(92, LEDGER, queue_ledger) \
    X(200, INTRODUCE, key_list) X(201, ADMISSION, admission) X(202, KEY_REQUEST, key_list) \
    X(203, KEY_REPORT, key_list) X(204, KEYS, key_list) \
    X(220, PAGE_END, page_end) X(221, PAGE_DIGEST, page_digest) X(222, PAGE_LIST, page_list) \
    X(223, PAGE_WANTED, page_head) X(224, PAGE, page_head) X(225, HISTORY_REQUEST, history_request) \
    X(226, HISTORY, history_part) X(227, LOG_REQUEST, log_request) X(228, JOB_LOG, job_log) \
    X(40, ACK, position) X(41, ACK_WANTED, position) X(42, GONE, subject) X(43, BEAT, beat) X(44, JOIN, join) \
    X(45, JOIN_REPLY, join_reply) X(46, GRAPH, graph_record) X(47, ACCUSE, subject) X(48, HELLO, hello) X(49, DISSOLVE, hello) \
    X(50, MOVED, listing) X(55, WHO, who) X(56, DIRECTORY, directory) \
    X(230, CALL_BACK, call_back) X(231, KNOCK, knock) X(232, RELAYED_REQUEST, relayed) X(233, RELAYED_ANSWER, relayed) \
    X(60, RECORD, job_record) X(61, RECORD_KEPT, receipt) X(62, SPEC_WANTED, receipt) \
    X(63, ASSIGNMENT, assignment) X(64, GRANT, grant) X(65, TRANSFER, transfer) X(66, REPORT, report) \
    X(67, COPY, copy) X(68, COPIED, tagged) X(69, DISCARD, erase) \
    X(70, TASK_ORDER, task_order) X(71, TASK_STOP, task_mark) X(72, TASK_RUNNING, task_mark) \
    X(73, TASK_OUTCOME, task_outcome) X(74, FLOW_POLL, flow_poll) X(75, FLOW_NEWS, flow_news) \
    X(240, TASK_SUSPEND, task_mark) X(241, TASK_RESUME, task_mark) \
    X(242, TASK_LOG_REQUEST, task_log_request) X(243, TASK_LOG_READ, task_log) X(244, TASK_LOG, task_log) \
    X(76, PILOT_REPORT, pilot_report) \
    X(77, TEST_LINK, link_test) X(78, LINK_TEST, link_test) X(79, LINK_RESULT, link_test) \
    X(80, EVIDENCE, evidence) X(81, OPINION, opinion)

#define MESSAGE_NUMBER(number, name, body) MSG_##name = (number),
enum message_type { MESSAGES(MESSAGE_NUMBER) };

/* Each lane to a peer is a connection of its own, so that field data does not delay heartbeats. */
enum lane { LANE_CONTROL, LANE_BULK, LANE_COUNT };

/* Clients, workers and the store set only the type. A client that follows a path (proto/relay.h) sets `to` too. */
#define HEADER_FIELDS(X) \
    X(1, INT, type) \
    X(2, ID, from) \
    X(3, ID, to)       /* 0: whoever listens there */ \
    X(4, ID, epoch)    /* a hash of the sender's term and root */ \
    X(5, INT, lane) \
    X(6, INT, number)  /* on the sender's reliable stream in this lane; 0 if it is sent only once */ \
    X(7, INT, oldest)  /* the first number that the sender still keeps */ \
    X(8, INT, sent_at) /* on the sender's clock, if it is part of a stream */ \
    X(230, ID, via)    /* the member that is to relay it, or has */ \
    X(231, BOOL, dials_out) /* the sender is hidden, and is reached over the connection that this came by */ \
    X(9, BOOL, is_tight) /* the sender's link is nearly full, so that any compression helps */
CODEC_STRUCT(header, HEADER_FIELDS);
// clang-format on

struct packet {
    struct header header;
    struct buf *body;
    struct buf *bulk; /* may be NULL, which is the same as empty */
};

/* Encodes the body, and takes a reference of its own to the bulk. */
struct packet packet_make(enum message_type type, const void *body, struct buf *bulk);
struct packet packet_ref(const struct packet *packet);
/* Drops both references, and zeroes the packet. */
void packet_unref(struct packet *packet);
/* The body, as the struct that MESSAGES names; NULL if the type is unknown or the body malformed. */
void *packet_open(const struct packet *packet, struct pool *pool);
const char *packet_name(const struct packet *packet);
