/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "judge/verdict.h"

/* Lowers findings about P2P over PCIe as far as the pairs that they bear on do not depend on it. */
int p2p_soften_findings(const struct p2p_inspection *in, const struct p2p_judgement *judgements,
			struct p2p_findings *findings);
