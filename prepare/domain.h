/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "machine.h"
#include "prepare/passthrough.h"

/* Gives the peer's IOMMU group an identity domain, and reads that back. */
int domain_set_passthrough(struct machine *m, const struct p2p_passthrough *job,
			   struct p2p_error *err);
