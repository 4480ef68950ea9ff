/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "diagnose.h"
#include "enforce/apply.h"
#include "engine.h"

/* One round of observe, plan, apply, read back and diagnose. */
struct p2p_pass {
	struct p2p_arena arena;
	struct p2p_facts *facts; /* as they were read */
	struct p2p_plan plan;
	struct p2p_outcomes outcomes;

	/* p2p_repair_ports() leaves the rest empty. */
	struct p2p_facts *read_back;    /* with what the writes showed, and the kernel's log */
	struct p2p_diagnosis diagnosis; /* of `read_back`; its report lists the changes made */
	uint64_t due;                   /* when time alone will change the result, or UINT64_MAX */
};

/*
 * Fails if the configuration forbids the intent: with EINVAL while no policy has loaded, and with
 * EROFS in audit mode. It never forbids a restore. A refused request that names devices should
 * still get its pass, which opens nothing but ends the pauses of guests that have gone.
 */
int p2p_intent_check(const struct p2p_config *config, enum p2p_intent intent,
		     struct p2p_error *err);

/*
 * Brings the ports to the state that the policy wants, as one pass in a series. It takes `facts`
 * over. What goes wrong with the machine is a finding: it fails only for want of memory, with
 * EBUSY if another writer has the lock, or with ENODEV if the request names no device.
 */
int p2p_reconcile(struct p2p_engine *engine, struct p2p_facts *facts, struct p2p_request request,
		  uint64_t now, struct p2p_pass **ret, struct p2p_error *err);

/*
 * The same with no pass to follow, so it starts no timed hold or wait and keeps no history. It
 * opens ports only for P2P_INTENT_APPLY.
 */
int p2p_reconcile_once(struct p2p_engine *engine, struct p2p_facts *facts,
		       struct p2p_request request, uint64_t now, struct p2p_pass **ret,
		       struct p2p_error *err);

/* The first half of p2p_reconcile(): the same guards and writes, with no diagnosis to wait for. */
int p2p_repair_ports(struct p2p_engine *engine, struct p2p_facts *facts, uint64_t now,
		     struct p2p_pass **ret, struct p2p_error *err);

void p2p_pass_free(struct p2p_pass *pass);
DEFINE_AUTO(struct p2p_pass *, p2p_pass_free)
