/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "cli.h"

/* The relation and verdict of each pair of peers, as a table. */
void print_matrix(struct cli *cli);
