/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "judge/cure.h"

/* One line, such as "P2P looks good for 1 pair; ACS clear on 7 ports; 2 GPUs, 32G BARs". */
const char *p2p_summarize(const struct p2p_inspection *in, const struct p2p_results *results,
			  const struct p2p_cure *cure);
