/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The text of `p2pctl explain`. */

#include "cli.h"
#include "report/explanation.h"

void print_explanation(struct cli *cli, const struct p2p_explanation *e);
