/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Where the kernel's P2PDMA test decides a pair's fate, and what could change its answer. */

#include "model/p2pdma.h"
#include "plan/plan.h"

/* Whether KFD has linked the two both ways. That is amdgpu's own answer, and outranks ours. */
bool p2p_kfd_has_linked(const struct p2p_pair *pair);

/* Whether the pair's driver depends on the test, and KFD does not already show its result. */
bool p2p_kernel_test_applies(const struct p2p_snapshot *snap, const struct p2p_pair *pair);

/* Whether a kernel parameter may open this port: no rule, pause or guest wants it to redirect. */
bool p2p_may_open_at_boot(const struct p2p_plan *plan, const struct p2p_device *dev);
