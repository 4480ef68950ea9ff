/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "judge/results.h"

/* One judgement for each of the inspection's pairs. NULL if out of memory. */
const struct p2p_judgement *p2p_judge_pairs(const struct p2p_inspection *in,
					    struct p2p_judged_findings findings);

bool p2p_scope_covers(enum p2p_scope scope, const struct p2p_pair *pair);

/* Whether the finding matters only as far as some pair does P2P over PCIe. */
bool p2p_finding_is_only_about_pcie(const struct p2p_finding *finding);

/* Whether it only predicts that a transfer will fail, so that one that passes disproves it. */
bool p2p_finding_is_prediction(const struct p2p_judged_finding *judged);

/* Whether it is about the pair, a device on its route or the machine, and has the pair in scope. */
bool p2p_finding_bears_on(const struct p2p_finding *finding, const struct p2p_pair *pair);
