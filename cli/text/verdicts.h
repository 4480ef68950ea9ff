/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "cli.h"

/* Prints the pairs, and then the other paths to NICs, in groups that get the same; worst first. */
void print_verdicts(struct cli *cli);
