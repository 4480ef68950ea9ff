/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "import/format.h"

/* The last stage of reading text, once the tree is known: works out what its gaps mean. */
void p2p_missing_explain(const struct p2p_reading *reading);
