/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "model/tree.h"
#include "plan/guards.h"

enum p2p_action {
	P2P_ACTION_NONE,
	P2P_ACTION_ENFORCE, /* do what the rule wants */
	P2P_ACTION_ISOLATE, /* turn isolation back on, because of a hold */
	P2P_ACTION_RESTORE, /* put the original back */
};

extern const char *const p2p_action_names[];
extern const char *const p2p_mode_names[];

/* What should become of one port. */
struct p2p_planned_port {
	const struct p2p_device *port;
	const struct p2p_acs_rule *rule; /* the one that decides, or NULL */
	struct p2p_ledger_entry entry; /* the ledger's, with originals assumed if they were lost */
	enum p2p_hold hold;
	bool paused;            /* its original values are to be restored */
	const char *paused_for; /* the paused device behind this port, or NULL */
	bool waiting;           /* the kernel is still adding it, or removing what is above it */
	bool suspended;         /* its writes fail, and it is not yet time to try again */

	/* The rule's bits that are withheld from this port. */
	uint16_t configured;   /* pci=config_acs sets them otherwise */
	bool keeps_forwarding; /* Upstream Forwarding, since a switch port below redirects */

	bool kernel_option;      /* one of the kernel's ACS options names it */
	uint16_t configured_off; /* the bits that pci=config_acs clears, which p2pd never sets */
	uint16_t kernel_bits;    /* the bits that the kernel turns on, if it uses ACS at all */
	bool may_be_open;        /* the kernel uses ACS, and kernel_bits have not been read as on */
	bool isolates_guest;     /* a guest's IOMMU group relies on it, whoever opens it */
	bool stays_awake;        /* for a guest, since the kernel would open it again on waking */
	bool locked_down;        /* the kernel forbids any write */

	enum p2p_action action;
	uint16_t mask, value; /* the ACS bits to write, and their values */
	enum p2p_power power; /* what to write to power/control; unknown for nothing */
};

struct p2p_plan {
	LIST(struct p2p_planned_port) ports; /* by address */
	uint64_t due;                        /* when a hold or a wait runs out, or UINT64_MAX */
};

/* It changes nothing, and touches no file or clock. Test `arena->failed` afterwards. */
struct p2p_plan p2p_plan_make(struct p2p_arena *arena, const struct p2p_inputs *inputs);

const struct p2p_planned_port *p2p_plan_find(const struct p2p_plan *plan,
					     const struct p2p_device *port);

static inline bool p2p_planned_is_managed(const struct p2p_planned_port *planned)
{
	return planned->rule && planned->rule->want != P2P_WANT_KEEP;
}

/* The bits of a managed port that its rule decides. */
static inline uint16_t p2p_planned_rule_mask(const struct p2p_planned_port *planned)
{
	uint16_t forwarding = planned->keeps_forwarding ? P2P_ACS_UPSTREAM_FORWARDING : 0;

	return planned->rule->mask & ~planned->configured & ~forwarding;
}

/* Whether a rule manages the port, or p2pd has yet to restore it. */
static inline bool p2p_planned_is_ours(const struct p2p_planned_port *planned)
{
	return p2p_planned_is_managed(planned) || planned->entry.owned;
}

/* Whether a change to the port matters to p2pd. */
static inline bool p2p_planned_is_watched(const struct p2p_planned_port *planned)
{
	return p2p_planned_is_ours(planned) || planned->isolates_guest;
}

/* Whether it is open although a guest relies on it. */
static inline bool p2p_planned_exposes_guest(const struct p2p_planned_port *planned)
{
	return planned->isolates_guest && p2p_device_lacks_isolation(planned->port);
}

/* Whether it is held for isolation's sake. Lockdown is a hold too, but only stops writes. */
static inline bool p2p_planned_must_isolate(const struct p2p_planned_port *planned)
{
	return planned->hold == P2P_HOLD_VFIO || planned->hold == P2P_HOLD_EXTERNAL;
}

/* ACS control as the facts have it. */
static inline uint16_t p2p_planned_control(const struct p2p_planned_port *planned)
{
	return planned->port->fn->regs.acs_control;
}

/* What the planned action would make of this value of ACS control. */
static inline uint16_t p2p_planned_target(const struct p2p_planned_port *planned, uint16_t control)
{
	return (control & ~planned->mask) | (planned->value & planned->mask);
}

/* The bits of this value of ACS control that are not as the port's rule wants. */
uint16_t p2p_planned_deviation(const struct p2p_planned_port *planned, uint16_t control);
