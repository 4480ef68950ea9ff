/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "model/kinds.h"
#include "model/transfer.h"

/* For a result that is worse than ok. */
const struct p2p_finding_kind *p2p_kind_of_result(enum p2p_result result);
const char *p2p_result_phrase(enum p2p_result result);
