/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/*
 * The report: all that p2pctl, the bus and the metrics show. p2pctl-json(5) explains each member.
 * Devices are named by their addresses. An int64_t that is not known is P2P_NO_NUMBER.
 */

#include "base/fields.h"
#include "model/kinds.h"
#include "model/route.h"
#include "plan/plan.h"

/* Members may be added within a version; none may change or go. */
#define P2P_REPORT_SCHEMA 1

struct p2p_report_link {
	int64_t generation, width;
	int64_t max_generation, max_width;
};

struct p2p_report_bar {
	int64_t index, bytes, max_bytes;
};

struct p2p_report_port {
	const char *address, *id;
	enum p2p_type type;
	int64_t acs_control;
	enum p2p_tristate redirects;
	const char *rule;
	enum p2p_hold held;
	uint64_t repairs;
};

struct p2p_report_peer {
	const char *address, *id, *label, *name;
	enum p2p_class class;
	const char *driver;
	bool vfio;
	int64_t numa_node;
	int64_t device_number; /* from p2p_gpu_number() */
	enum p2p_iommu iommu;
	const struct p2p_report_bar *bar;
	const struct p2p_report_link *link;
};

/* The worse direction, from `p2pctl test`. */
struct p2p_report_tested {
	enum p2p_result result;
	int64_t mb_per_s;
};

/* Two peers; or in `nics`, a GPU (a) and one of its nearest RDMA NICs (b). */
struct p2p_report_pair {
	const char *a, *b;
	const char *nic_name; /* such as mlx5_0; only in `nics` */
	enum p2p_relation relation;
	enum p2p_route route;
	const char *turn;
	struct p2p_strings blockers;
	int64_t ceiling_mb_per_s;
	enum p2p_transport transport;
	enum p2p_verdict verdict;
	const char *reason, *environment;
	const char *hazard; /* why a transfer is unsafe, whatever the verdict; or NULL */
	struct p2p_strings folded;
	const struct p2p_report_tested *tested;
};

struct p2p_report_pairs {
	struct p2p_report_pair *items;
	size_t count;
};

/* The last all-reduce of `p2pctl test`, while it still says something. */
struct p2p_report_collective {
	struct p2p_strings gpus;
	const char *library, *version;
	enum p2p_result result;
	enum p2p_job_transport transport;
	int64_t bus_mb_per_s;
	struct p2p_strings settings; /* each NAME=VALUE that it needs */
};

/* Two GPUs that a job's library connected. */
struct p2p_report_connection {
	const char *host, *a, *b;
	enum p2p_job_transport transport;
};

/* From a job's log. */
struct p2p_report_job {
	const char *library, *version;
	enum p2p_job_transport transport;
	LIST(struct p2p_report_connection) connections;
};

struct p2p_report_finding {
	enum p2p_check check;
	const char *code;
	enum p2p_severity severity;
	const char *device, *peer;
	const char *summary, *remedy;
	bool ignored;
	int64_t step;     /* counted from 1 */
	bool provisional; /* not worth logging yet; only the daemon knows, and JSON lacks it */
};

struct p2p_report_findings {
	struct p2p_report_finding *items; /* worst first */
	size_t count;
};

struct p2p_report_step {
	const char *what, *command;
	bool automatic, reboot;
	struct p2p_strings codes;
};

/* A peer, a NIC near one, a switch with no peer, or a bridge above any of these. */
struct p2p_report_hop {
	const char *address, *id, *parent, *name;
	enum p2p_type type;
	bool in_card;
	const struct p2p_report_link *link;
};

struct p2p_report_change {
	const char *address;
	enum p2p_action action;
	uint64_t old, new;
};

struct p2p_report_changes {
	struct p2p_report_change *items;
	size_t count;
};

/* One way in which the daemon hears of a change at once. */
struct p2p_report_trigger {
	const char *name;
	bool live;
	const char *error;
};

struct p2p_report {
	uint64_t schema;
	enum p2p_severity state;
	enum p2p_mode mode;
	const char *summary;
	uint64_t repairs;
	const char *time, *boot_id;
	LIST(struct p2p_report_port) ports;
	LIST(struct p2p_report_peer) peers;
	struct p2p_report_pairs pairs, nics;
	const struct p2p_report_collective *collective;
	const struct p2p_report_job *job;
	struct p2p_report_findings findings;
	LIST(struct p2p_report_step) steps;
	LIST(struct p2p_report_hop) tree;
	struct p2p_report_changes changes;
	struct p2p_strings paused, scope;
	LIST(struct p2p_report_trigger) triggers;
};

#define P2P_REPORT_TIME_FORMAT "%Y-%m-%dT%H:%M:%SZ"

extern const struct p2p_field p2p_report_fields[];
extern const struct p2p_field p2p_port_fields[];
extern const struct p2p_field p2p_peer_fields[];
extern const struct p2p_field p2p_pair_fields[];
extern const struct p2p_field p2p_finding_fields[];
extern const struct p2p_field p2p_step_fields[];
extern const struct p2p_field p2p_hop_fields[];

/* NULL if out of memory. */
json_object *p2p_report_to_json(const struct p2p_report *report);
/* The same as one line, for a fraction of the memory. The caller frees it. */
char *p2p_report_to_text(const struct p2p_report *report);

int p2p_report_parse(struct p2p_arena *arena, const char *text, struct p2p_report *ret,
		     struct p2p_error *err);

/* These give NULL for an address that is NULL or not listed. */
const struct p2p_report_peer *p2p_report_find_peer(const struct p2p_report *report,
						   const char *address);
const struct p2p_report_hop *p2p_report_find_hop(const struct p2p_report *report,
						 const char *address);

/* 0 if it is not known. */
static inline unsigned p2p_peer_vendor(const struct p2p_report_peer *peer)
{
	return (unsigned)strtoul(peer->id ?: "", NULL, 16);
}

/* The two may come in either order. NULL if there is none. */
const struct p2p_report_pair *p2p_report_find_pair(struct p2p_report_pairs pairs, const char *a,
						   const char *b);

/* As for p2p_pair_actual_turn(). `pair` may be NULL. */
static inline const char *p2p_report_actual_turn(const struct p2p_report_pair *pair)
{
	return pair && pair->route != P2P_ROUTE_REDIRECTED ? pair->turn : NULL;
}

/* Whether the finding bears on the request that led to the report. */
bool p2p_report_scope_has(const struct p2p_report *report,
			  const struct p2p_report_finding *finding);

/* The finding that says why `apply` or `restore` did not get its way, or NULL. */
const struct p2p_report_finding *p2p_request_obstacle(const struct p2p_report *report,
						      struct p2p_report_findings findings,
						      enum p2p_intent intent);

static inline bool p2p_report_finding_is(const struct p2p_report_finding *finding,
					 const struct p2p_finding_kind *kind)
{
	return streq(finding->code, kind->code);
}
