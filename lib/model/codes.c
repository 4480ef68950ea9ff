/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stddef.h>

#include "model/codes.h"

const char *const p2p_severity_names[] = { "info", "warn", "unknown", "fail", NULL };
const char *const p2p_verdict_names[] = {
	"good", "unknown", "degraded", "unsafe", "refused", NULL
};
const char *const p2p_state_names[] = { "ok", "warn", "unknown", "fail", NULL };

const char *const p2p_check_names[] = {
	"policy",  "inventory", "gpu",      "rebar",   "iommu", "acs",     "route",
	"driver",  "fabric",    "rdma",     "library", "link",  "aer",     "drift",
	"cmdline", "firmware",  "advisory", "test",    "job",   "prepare", NULL,
};
