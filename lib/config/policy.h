/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "config/data.h"
#include "model/snapshot.h"

/* A drop-in with this prefix is applied first, so that any other rule overrides its own. */
#define P2P_FIRST_DROP_IN "00-"

/* The prefix of the drop-ins that `p2pctl fix` writes. */
#define P2P_FIX_DROP_IN "20-fix-"

/* Which devices a rule is for. A device must match every part that is not empty. */
struct p2p_match {
	struct p2p_strings families; /* may hold "any" */
	struct p2p_ids ids;
	struct p2p_addresses addresses;
	unsigned ports;             /* a bit for each enum p2p_type */
	unsigned classes, leads_to; /* a bit for each enum p2p_class */
};

/* What the two kinds of rule share. */
struct p2p_rule {
	const char *name, *file;
	struct p2p_match match;
};

enum p2p_want {
	P2P_WANT_CLEAR,
	P2P_WANT_NO_REDIRECT,
	P2P_WANT_KEEP,
	P2P_WANT_BITS,
};

struct p2p_acs_rule {
	struct p2p_rule rule;
	enum p2p_want want;
	uint16_t mask, value;
	bool by_owner; /* it is from neither a shipped file, a profile nor `p2pctl fix` */
};

enum p2p_bar_want {
	P2P_BAR_AUTO,
	P2P_BAR_ANY,
	P2P_BAR_SIZE,
};

struct p2p_peer_rule {
	struct p2p_rule rule;
	bool counted;
	uint64_t count;
	enum p2p_bar_want bar;
	uint64_t bar_bytes, generation, width; /* 0 if the rule does not ask */
};

/* The first values are those of enum p2p_iommu. */
enum p2p_iommu_want {
	P2P_IOMMU_WANT_AUTO = P2P_IOMMU_UNKNOWN,
	P2P_IOMMU_WANT_ANY = P2P_IOMMU_OFF + 1,
};

struct p2p_ignore {
	const char *check, *code;
	bool by_device;
	p2p_address device;
};

/* The drop-ins, merged. */
struct p2p_policy {
	struct p2p_arena arena;
	LIST(struct p2p_acs_rule) acs;
	LIST(struct p2p_peer_rule) peers;
	enum p2p_iommu_want iommu;
	bool ignore_vfio;
	enum p2p_tristate prepare[P2P_PREPARE_TASKS]; /* unknown where no file says */
	struct p2p_strings cmdline;
	LIST(struct p2p_ignore) ignore;
	struct p2p_strings files, skipped; /* skipped: written for another machine */
	struct p2p_strings undecided;      /* skipped, as a fact that `machine` tests is unknown */
	struct p2p_strings warnings;       /* about what is valid, but likely not as meant */
};

extern const char *const p2p_want_names[];
extern const char *const p2p_bar_want_names[];
extern const char *const p2p_iommu_want_names[];

static inline bool p2p_policy_prepares(const struct p2p_policy *policy)
{
	return policy->prepare[P2P_PREPARE_PASSTHROUGH] == P2P_YES ||
	       policy->prepare[P2P_PREPARE_BARS] == P2P_YES;
}

void p2p_policy_free(struct p2p_policy *policy);
DEFINE_AUTO(struct p2p_policy *, p2p_policy_free)

/* Where a policy comes from. The shipped drop-ins always apply first. */
struct p2p_policy_source {
	const struct p2p_data *data;
	const struct p2p_host *host; /* for `machine` */
	const struct p2p_root *root; /* whose drop-ins to read, or NULL */
	struct p2p_strings files;    /* applied last */
};

/* Merges one file into the policy. After an error, the policy may only be freed. */
int p2p_policy_add(struct p2p_policy *policy, const struct p2p_policy_source *source,
		   const char *path, struct p2p_buffer *text, struct p2p_error *err);
