/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "check/finding.h"
#include "check/inspection.h"

/*
 * The remedy for a fault that p2pd-prepare can cure. It is `usual` unless the policy asks for that
 * task, and then depends on what has come of it.
 */
struct p2p_remedy p2p_remedy_with_prepare(const struct p2p_inspection *in,
					  enum p2p_prepare_task task, const struct p2p_device *dev,
					  struct p2p_remedy usual);
