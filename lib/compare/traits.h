/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What matters to P2P about one machine, in a form that can be compared with another's. */

#include "judge/results.h"

/* In the order in which differences are told: the whole machine's first, and verdicts last. */
enum p2p_aspect {
	P2P_ASPECT_BIOS,
	P2P_ASPECT_ABOVE_4G,
	P2P_ASPECT_KERNEL,
	P2P_ASPECT_CMDLINE,
	P2P_ASPECT_LOCKDOWN,
	P2P_ASPECT_NVIDIA,
	P2P_ASPECT_NVIDIA_OPEN,
	P2P_ASPECT_AMDGPU,
	P2P_ASPECT_AMDGPU_P2P,
	P2P_ASPECT_PEER,
	P2P_ASPECT_NIC,
	P2P_ASPECT_ID,
	P2P_ASPECT_DRIVER,
	P2P_ASPECT_IOMMU,
	P2P_ASPECT_BAR,
	P2P_ASPECT_WIDTH,
	P2P_ASPECT_SPEED,
	P2P_ASPECT_MAX_SPEED,
	P2P_ASPECT_NVLINKS,
	P2P_ASPECT_ACS,
	P2P_ASPECT_VERDICT,
};

static inline bool p2p_aspect_is_presence(enum p2p_aspect aspect)
{
	return aspect == P2P_ASPECT_PEER || aspect == P2P_ASPECT_NIC;
}

struct p2p_aspect_names {
	const char *name;   /* public interface */
	const char *noun;   /* for people */
	const char *prefix; /* of a value, for people */
};

extern const struct p2p_aspect_names p2p_aspects[];

/* The machine, a device or a pair. */
struct p2p_subject {
	const char *place;         /* the same on a machine whose buses have other numbers */
	const char *name;          /* for people; NULL for the machine */
	const char *device, *peer; /* addresses, or NULL */
	const struct p2p_subject *ends[2]; /* a pair's devices */
	size_t peer_count;                 /* for a peer, how many its machine has; else 0 */
};

struct p2p_trait {
	enum p2p_aspect aspect;
	unsigned merit; /* more is better for P2P; 0 if no value is better than another */
	const struct p2p_subject *subject;
	const char *value;
	bool saves_power; /* the value may be lower only because a GPU is idle */
};

/* The hardware by which machines are sorted into groups. */
struct p2p_kind {
	const char *board, *host_bridge; /* NULL for not known */
	struct p2p_strings gpus;         /* each ID once */
};

/* A fact that the source does not carry has no trait. */
struct p2p_traits {
	struct p2p_trait *items; /* by p2p_trait_order() */
	size_t count;
	struct p2p_kind kind;
	struct p2p_addresses root_buses;
	bool lists_every_peer, lists_every_nic;
};

struct p2p_kind p2p_kind_of(struct p2p_arena *arena, const struct p2p_inspection *in);
bool p2p_kinds_agree(struct p2p_kind a, struct p2p_kind b);

/*
 * The result points only into `arena`. If firmware has renumbered the root buses, places are named
 * as on the machine `like`, which may be NULL.
 */
struct p2p_traits p2p_traits_make(struct p2p_arena *arena, const struct p2p_inspection *in,
				  const struct p2p_results *results, const struct p2p_traits *like);

/* For qsort(). Two traits that compare equal are about the same thing. */
int p2p_trait_order(const void *a, const void *b);
