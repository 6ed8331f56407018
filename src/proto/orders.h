/* Between members, about jobs: orders that come down the tree, reports that go up, transfers between devices.
 *
 * An attempt runs a job from a stored state until it ends or something is lost. The root grants it in
 * windows of a fraction of a second, a few ahead. Devices cut each window into frames by the same rule.
 * A later grant may end the windows sooner, but only while all devices stand still: under a brake, or at a
 * sample that meets `until`. */
#pragma once

#include "proto/client.h"

// clang-format off
/* A device, and the blocks from the previous device's end up to its own. */
#define SUBDOMAIN_FIELDS(X) X(1, ID, node) X(2, INT, device) X(3, INT, end) X(4, INT, zone) /* counts from 0 */
CODEC_STRUCT(subdomain, SUBDOMAIN_FIELDS);

#define ASSIGNMENT_FIELDS(X) \
    X(1, INT, serial)        /* rises with each order within an epoch */ \
    X(2, ID, attempt) \
    X(3, INT, number) \
    X(4, LIST, subdomains, subdomain) \
    X(5, LIST, before, subdomain) /* the subdomains under the previous number */ \
    X(6, ONE, start, array_key)  /* in the first: the input or checkpoint to load, and who holds it */ \
    X(7, LIST, sources, place) \
    X(8, ID, job_key) \
    X(9, ID, dataset) \
    X(10, BYTES, survey) /* one that holds for all of these devices */
CODEC_STRUCT(assignment, ASSIGNMENT_FIELDS);

/* Each device has a sample of its blocks computed again, for the first frame of a window. That frame is deep. */
#define AUDIT_ORDER_FIELDS(X) \
    X(1, ID, tag)     /* 0 if there is none. The samples' places follow from it */ \
    X(2, INT, blocks) /* in a sample, at most */ \
    X(3, INT, steps)  /* in the frame, at most */ \
    X(4, LIST, spares, subdomain) /* devices with no blocks, if fewer than three have any */
CODEC_STRUCT(audit_order, AUDIT_ORDER_FIELDS);

/* In this order: load, save, move, then step from `from` to `to`. Window 0 only loads. */
#define WINDOW_FIELDS(X) \
    X(1, INT, number) \
    X(2, INT, assignment) \
    X(4, BOOL, saves) \
    X(5, BOOL, moves) \
    X(6, INT, from) \
    X(7, INT, to) \
    X(8, INT, frame_steps) \
    X(11, ONE, audit, audit_order) \
    X(10, BOOL, is_careful) /* no frame runs past a sample or a view */ \
    X(9, BOOL, is_thin) /* halos cross before each stage, and not once for the whole frame */
CODEC_STRUCT(window, WINDOW_FIELDS);

/* Who holds the frames of a series that the granted windows load. */
#define FRAME_SOURCES_FIELDS(X) X(1, ID, dataset) X(2, LIST, places, place)
CODEC_STRUCT(frame_sources, FRAME_SOURCES_FIELDS);

/* Replaces the one before for that job. One with no attempt ends the attempt before it. */
#define GRANT_FIELDS(X) \
    X(1, INT, serial) \
    X(2, ID, job_key) \
    X(3, ID, spec_hash) \
    X(4, ID, attempt) \
    X(5, LIST, windows, window)  /* those that not every device has finished */ \
    X(6, INT, windows_done) \
    X(7, INT, next_sample) /* the root has every sample before this step */ \
    X(9, LIST, forcings, frame_sources) \
    X(8, INT, brake)       /* unless 0, devices begin nothing more, and report how far they have gone */
CODEC_STRUCT(grant, GRANT_FIELDS);

/* A halo, moving blocks or a part of a reduction, in the bulk. Sender and receiver each work out the same key. */
#define TRANSFER_FIELDS(X) X(1, ID, attempt) X(2, ID, key)
CODEC_STRUCT(transfer, TRANSFER_FIELDS);

/* One piece of a sample, with its cells in the bulk, for a device to compute again. The pieces come in order:
 * the blocks, then their halos. The last is answered by `opinion`. */
#define EVIDENCE_FIELDS(X) \
    X(1, ID, attempt) \
    X(2, ID, request) \
    X(3, INT, device) \
    X(4, ONE, work, work) /* WORK_IMPORT or WORK_HALO, with the frame's `step` and `steps` */ \
    X(5, INT, memory)     /* that it takes */ \
    X(6, BOOL, is_last)
CODEC_STRUCT(evidence, EVIDENCE_FIELDS);

/* The digest is 0 if the device declines. */
#define OPINION_FIELDS(X) X(1, ID, request) X(2, ID, digest)
CODEC_STRUCT(opinion, OPINION_FIELDS);

/* How one device fares with the granted job. */
#define DEVICE_REPORT_FIELDS(X) \
    X(1, ID, spec_hash) /* what all this is about */ \
    X(2, BOOL, ready) \
    X(3, REAL, weight)  /* 0 until measured */ \
    X(11, BOOL, is_trial) /* it was measured on a few cells only */ \
    X(12, INT, stall_us)  /* that it loses in a frame, if it stalls */ \
    X(16, BOOL, is_silent) /* its worker says nothing, and may only be in a long kernel */ \
    X(13, REAL, pass_cost) \
    X(17, REAL, denormal_share) \
    X(14, INT, brake)     /* the latest that it has seen, */ \
    X(15, INT, reached)   /* and the step at which the frames that it had begun by then end */ \
    X(4, REAL, busy) \
    X(5, INT, best_steps) \
    X(6, INT, fault) \
    X(7, ID, attempt)   /* in which the fault came; 0 if it was in loading the kernel */ \
    X(8, ONE, steps, range) /* where it came */ \
    X(9, TEXT, text)    /* the fault, or the compiler's warnings */ \
    X(18, ONE, accused, subdomain) /* with FAULT_WRONG, the device that is; with FAULT_DISPUTE, the other one */ \
    X(19, INT, load_us)  /* that the kernel took to load */ \
    X(20, ID, audit)     /* the tag of the latest of its own samples that is settled, */ \
    X(21, INT, audit_us) /* and the time that its worker has given to audits since the one before */ \
    X(22, BOOL, is_unheard) /* no device has computed that sample again */ \
    X(10, BYTES, survey)
CODEC_STRUCT(device_report, DEVICE_REPORT_FIELDS);

/* The devices as one job has them, at the same positions as in the node's own lists. */
#define SEAT_REPORT_FIELDS(X) X(1, ONE, seat, seat) X(2, LIST, device_reports, device_report)
CODEC_STRUCT(seat_report, SEAT_REPORT_FIELDS);

#define NODE_REPORT_FIELDS(X) \
    X(1, ID, node) \
    X(2, LIST, devices, device) \
    X(3, LIST, device_reports, device_report) /* one for each device */ \
    X(210, LIST, seat_reports, seat_report) /* in their place, while jobs have parts of the node */ \
    X(211, INT, memory) /* that it lends in all */ \
    X(4, BOOL, leaving) \
    X(11, BOOL, must_go) /* also if that leaves the only copy of something on its disk */ \
    X(5, TEXT, away)    /* why it has stepped aside for its user; empty if not */ \
    X(6, INT, room)     /* on its disk */ \
    X(220, INT, stored_bytes) \
    X(7, BOOL, is_full) /* its disk has just refused a chunk */ \
    X(8, BOOL, behind)  /* it has been saving for a long time */ \
    X(40, ONE, availability, availability) \
    X(9, TEXT, stuck)   /* why no disk at all takes what it saves */ \
    X(10, INT, leaves_in_us) /* by its --leave-at; else 0 */ \
    X(240, TEXT, sandbox_gap)   /* why it cannot confine a job; empty if it can */ \
    X(241, BOOL, confines_all)  /* by --confine */ \
    X(230, BOOL, needs_no_relay) /* it is hidden, but has direct links to the hidden nodes of its zone */ \
    X(21, INT, link_delay_us)   /* to its nearest peer; 0 until measured */ \
    X(22, INT, uplink_delay_us) /* to the nearest in another zone */ \
    X(30, INT, command_cores) /* 0 without --allow-commands */
CODEC_STRUCT(node_report, NODE_REPORT_FIELDS);

#define INVENTORY_ROW_FIELDS(X) X(1, ID, node) X(2, ONE, holding, holding)
CODEC_STRUCT(inventory_row, INVENTORY_ROW_FIELDS);

/* So many blocks have finished a window, or give this part of a sample. Parents add progress counts up. */
#define PROGRESS_FIELDS(X) \
    X(1, ID, attempt) \
    X(2, BOOL, is_sample) \
    X(3, INT, number) /* the window, or the sample's step */ \
    X(4, INT, blocks) \
    X(5, INT, halo_bytes) \
    X(7, LIST, marks, output_mark) /* when in the window which cadence_quiet_id was due; the first device tells */ \
    X(6, ONE, sample, sample)
CODEC_STRUCT(progress, PROGRESS_FIELDS);

/* It counts only in its own generation. When that changes, each node reports everything again, so that a
 * lost parent neither loses a progress count nor has one counted twice. */
#define REPORT_FIELDS(X) \
    X(1, INT, generation) \
    X(2, IDS, recounted) /* nodes whose whole inventory follows */ \
    X(3, LIST, nodes, node_report) \
    X(4, LIST, inventory, inventory_row) \
    X(5, LIST, progress, progress)
CODEC_STRUCT(report, REPORT_FIELDS);

/* `test_link`, from the root: send `peer` a train of `link_test`s. That node answers with `link_result`s, in
 * which `peer` is the sender. If the link is too fast for a short train, it orders a long one first. */
#define LINK_TEST_FIELDS(X) X(1, ID, tag) X(2, ID, peer) X(3, INT, number) X(4, REAL, rate) X(5, BOOL, is_long)
CODEC_STRUCT(link_test, LINK_TEST_FIELDS);

/* From the root: fetch these blocks and store them. Answered by `copied`, whether it worked or not. */
#define COPY_FIELDS(X) X(1, ID, tag) X(2, ONE, array, array_key) X(3, ONE, blocks, range) X(4, LIST, sources, place)
CODEC_STRUCT(copy, COPY_FIELDS);

/* `record_kept` tells the root that a second machine has it. `spec_wanted` asks for it with its spec. */
#define RECEIPT_FIELDS(X) X(1, ID, job_key) X(2, INT, intent)
CODEC_STRUCT(receipt, RECEIPT_FIELDS);
// clang-format on
