/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "check/finding.h"
#include "check/inspection.h"

/* Adds a finding for each parameter that does nothing, or not what people think. */
void p2p_cmdline_audit(const struct p2p_inspection *in, struct p2p_findings *out);
