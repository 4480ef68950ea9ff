/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "judge/cure.h"
#include "report/report.h"
#include "source/names.h"

struct p2p_diagnosis {
	struct p2p_inspection inspection; /* the plan, the peers and their pairs */
	struct p2p_results results;       /* the findings and the verdicts */
	struct p2p_cure cure;
	const char **names; /* by device index; NULL where none is known */
	struct p2p_report report;
};

/*
 * Says what is in the way, and changes nothing. What is wrong with the machine is a finding: it
 * fails only for want of memory. The result lives in `arena`, and points into the inputs.
 */
int p2p_diagnose(struct p2p_arena *arena, const struct p2p_inputs *inputs, struct p2p_names *names,
		 struct p2p_diagnosis *ret, struct p2p_error *err);
