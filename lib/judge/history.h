/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "judge/results.h"

/*
 * Findings about the last `p2pctl fix` and about earlier boots. They depend on what is wrong now,
 * so they are made once the other findings' severities are final. They bear on no verdict.
 */
struct p2p_findings p2p_check_history(const struct p2p_inspection *in,
				      const struct p2p_results *results);
