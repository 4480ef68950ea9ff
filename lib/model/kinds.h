/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The kinds of finding. Their table is kinds.def. */

#include <stdbool.h>

#include "model/codes.h"

/* The pairs that a finding bears on, among those whose route crosses its device. */
enum p2p_scope {
	P2P_SCOPE_ALL,
	P2P_SCOPE_PCIE,
	P2P_SCOPE_PCIE_GPUS, /* two GPUs */
	P2P_SCOPE_RDMA,      /* a GPU and an RDMA NIC */
	P2P_SCOPE_FABRIC,    /* NVLink or xGMI */
};

#define P2P_SCOPES (P2P_SCOPE_FABRIC + 1)

struct p2p_finding_kind {
	const char *code;
	enum p2p_check check;

	/* A finding starts with these four. Its check may change them to suit the case. */
	enum p2p_severity severity;
	enum p2p_scope scope;
	enum p2p_verdict effect; /* the best verdict that a pair in scope can get */
	bool always_counts;      /* the severity holds even where no pair depends on it */

	bool observed;         /* a fault that was seen, which a passed test does not disprove */
	bool awaits_driver;    /* a driver that is still loading may end it */
	bool doubts_isolation; /* some port may be less isolated than it should be */
	bool unmet_rule;       /* a port is not as its rule wants */
	bool urgent;           /* its step comes before those that bear on verdicts */
	bool is_news;          /* shown without --verbose even as info */

	const char *manual; /* for p2pd-findings(7) */
};

enum {
#define ROW(name, ...) P2P_KIND_##name,
#include "model/kinds.def"
#undef ROW
	P2P_KIND_COUNT
};

extern const struct p2p_finding_kind p2p_finding_kinds[P2P_KIND_COUNT];

#define KIND(name) (&p2p_finding_kinds[P2P_KIND_##name])

/* For a code from a report. One that is not in the table gives a kind with no properties. */
const struct p2p_finding_kind *p2p_finding_kind_of(const char *code);
