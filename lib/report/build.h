/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "enforce/apply.h"
#include "judge/cure.h"
#include "report/report.h"

/* These allocate from the arena; test it afterwards. */

/* A report with no changes. `names` is by device index. Nothing in it points into the policy. */
struct p2p_report p2p_report_build(const struct p2p_inspection *in,
				   const struct p2p_results *results, const struct p2p_cure *cure,
				   const char *const *names);

struct p2p_report_changes p2p_report_changes_made(struct p2p_arena *arena,
						  struct p2p_outcomes outcomes);
struct p2p_report_changes p2p_report_changes_planned(struct p2p_arena *arena,
						     const struct p2p_plan *plan);
