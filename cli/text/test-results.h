/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "cli.h"
#include "trial/session.h"

void print_test_results(struct cli *cli, const struct p2p_test_run *run);
