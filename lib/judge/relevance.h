/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Lowers findings about P2P over PCIe as far as the pairs that they bear on do not depend on it. */

#include "judge/results.h"

/* Test `arena->failed` afterwards. */
const struct p2p_relevance *p2p_relevance_make(struct p2p_arena *arena,
					       const struct p2p_inspection *in,
					       const struct p2p_judgement *judgements);

/* Whether the finding is left out altogether. */
bool p2p_relevance_drops(const struct p2p_relevance *relevance, const struct p2p_finding *finding);

struct p2p_judged_finding p2p_relevance_apply(const struct p2p_relevance *relevance,
					      struct p2p_judged_finding judged);
