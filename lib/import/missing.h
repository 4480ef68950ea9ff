/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "model/facts.h"

/* Says which gap in the tree shows that a file is filtered or cut; or NULL. Call it last. */
const char *p2p_describe_missing_part(struct p2p_facts *facts);
