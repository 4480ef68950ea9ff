/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "check/inspection.h"

/* The verdict that owners' reports give this pair, supposing this answer from NVML. */
enum p2p_verdict p2p_reported_verdict(const struct p2p_inspection *in, const struct p2p_pair *pair,
				      enum p2p_advisory_answer answer);
