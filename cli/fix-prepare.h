/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "cli.h"
#include "fix/prepare.h"

/* Plans the setup, and diagnoses again as if it had been carried out. */
int plan_prepare(struct cli *cli, const struct p2p_fix_context *context,
		 struct p2p_prepare_setup *ret);
