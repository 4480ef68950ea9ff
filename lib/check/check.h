/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "check/finding.h"
#include "check/inspection.h"

/* Runs every check. Test `in->arena->failed` afterwards. */
struct p2p_findings p2p_run_checks(const struct p2p_inspection *in);
