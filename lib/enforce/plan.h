/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "config/policy.h"
#include "enforce/state.h"

#define P2P_HOLD_TIME (5 * SECOND)
#define P2P_BIND_TIME (2 * SECOND)

enum p2p_mode {
	P2P_MODE_ENFORCE,
	P2P_MODE_AUDIT,
	P2P_MODE_PAUSED,
};

enum p2p_hold {
	P2P_HOLD_NONE,
	P2P_HOLD_VFIO,
	P2P_HOLD_EXTERNAL,
	P2P_HOLD_LOCKDOWN,
};

enum p2p_action {
	P2P_ACTION_NONE,
	P2P_ACTION_ENFORCE,
	P2P_ACTION_ISOLATE,
	P2P_ACTION_RESTORE,
};

extern const char *const p2p_mode_names[], *const p2p_hold_names[], *const p2p_action_names[];

/* One port: what should become of it and, after p2p_plan_apply(), what did. */
struct p2p_step {
	struct p2p_device *port;
	struct p2p_record *record;
	const struct p2p_acs_rule *rule; /* the one that decides, or NULL */
	enum p2p_hold hold;
	bool waiting;   /* the kernel is still adding it, or removing what is above it */
	bool suspended; /* its writes fail, and it is not yet time to try again */

	enum p2p_action action;
	uint16_t mask, value; /* the bits to bring about */
	enum p2p_power power; /* what to write to power/control, if known */

	uint16_t found, result; /* ACS control before and after */
	bool written, repair;
	bool failed; /* in this pass, and not already in the one before */
	int power_failure;
};

struct p2p_plan {
	struct p2p_step *items; /* by address */
	size_t count;
};

struct p2p_circumstances {
	const struct p2p_snapshot *snap;
	const struct p2p_policy *policy;
	enum p2p_mode mode;
	bool frozen; /* the policy or settings are broken, so only guests' isolation is written */
	bool restoring; /* originals are to go back, whatever the mode */
	bool watching;  /* passes follow each other, so that waits and holds can be timed */
	bool retry;     /* someone asked: try failed ports again now */
	uint64_t now;
};

/* Notes what the snapshot shows in each port's record, and decides. It touches no device. */
int p2p_plan_build(const struct p2p_circumstances *given, struct p2p_state *state,
		   struct p2p_arena *arena, struct p2p_plan *ret, struct p2p_error *err);

const struct p2p_step *p2p_plan_find(struct p2p_plan plan, const struct p2p_device *port);

static inline bool p2p_step_is_managed(const struct p2p_step *step)
{
	return step->rule && step->rule->want != P2P_WANT_KEEP;
}

/* Whether the poll looks after the port: a rule manages it, or we have yet to give it back. */
static inline bool p2p_step_is_watched(const struct p2p_step *step)
{
	return p2p_step_is_managed(step) || step->record->owned;
}

/* Whether it is held for isolation's sake. Lockdown is a hold too, but only stops writes. */
static inline bool p2p_step_must_isolate(const struct p2p_step *step)
{
	return step->hold == P2P_HOLD_VFIO || step->hold == P2P_HOLD_EXTERNAL;
}

/* What the step's action would make of this control word. */
static inline uint16_t p2p_step_target(const struct p2p_step *step, uint16_t control)
{
	return (control & ~step->mask) | (step->value & step->mask);
}

/* The bits that are not as the port's rule wants. */
uint16_t p2p_step_deviation(const struct p2p_step *step, uint16_t control);
