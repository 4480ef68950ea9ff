/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "cli.h"

/* The merged policy as YAML, below comments that give the settings and the files. */
void print_config(const struct p2p_config *config, json_object *merged_policy);
