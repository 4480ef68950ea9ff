/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "cli.h"

/* The tree and the pairs, for Graphviz. */
void print_dot(struct cli *cli);
