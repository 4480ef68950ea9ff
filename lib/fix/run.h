/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "fix/plan.h"
#include "fix/transaction.h"

/*
 * Carries a fix out. `record` is as it was when the plan was made. The text of an error ends with
 * what has become of the machine.
 */
int p2p_fix_run(const struct p2p_fix_context *context, const struct p2p_fix_callbacks *callbacks,
		const struct p2p_fix_plan *plan, const struct p2p_fix_record *record,
		struct p2p_error *err);
